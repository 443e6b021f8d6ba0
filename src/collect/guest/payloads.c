#include "collect/guest/payloads.h"

#include "base/nccl.h"
#include "db/model.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* NVTX's numbers. */
enum {
    SCHEMA_STATIC = 1,
    SCHEMA_DYNAMIC = 2,
    SCHEMA_HAS_PACKING = 1 << 7,
    SCHEMA_HAS_ID = 1 << 8,
    ENUMERATION_HAS_ID = 1 << 5,
    ENTRY_IS_POINTER = 1 << 1,
    ENTRY_IS_OFFSET = 3 << 2,
    ENTRY_ARRAY_KIND = 7 << 4,
    ENTRY_FIXED_ARRAY = 1 << 4,
    ENTRY_IS_HIDDEN = 1 << 9,
    ENTRY_MEANING = 3 << 10,
    ENTRY_IS_MESSAGE = 1 << 10,
    TYPE_STRING = 75,
    TYPE_UTF8_STRING = 76,
    TYPE_REGISTERED_STRING = 80
};

enum {
    LONGEST_STRING = 1024
};

enum form {
    FORM_SKIPPED,
    FORM_SIGNED,
    FORM_UNSIGNED,
    FORM_HEXADECIMAL,
    FORM_REAL,
    FORM_STRING,
    FORM_STRING_POINTER
};

/* A member of a schema, or a named value of an enumeration. */
struct field {
    const char *name;
    enum form form;
    bool is_message;
    uint64_t offset, bytes, value;
    const struct layout *enumeration;
};

/* Kept for good, in a list that needs no lock. */
struct layout {
    struct layout *next;
    const char *domain;
    uint64_t id;
    size_t enumeration_bytes; /* 0 for a schema */
    size_t count;
    struct field fields[];
};

static _Atomic(struct layout *) layouts;
static _Atomic uint64_t next_id = UINT64_C(1) << 32; /* smaller ones are the program's to choose */

static const struct layout *find_layout(const char *domain, uint64_t id)
{
    const struct layout *layout = layouts;
    while (layout && (layout->id != id || layout->domain != domain))
        layout = layout->next;
    return layout;
}

static uint64_t publish(struct layout *layout, const char *domain, uint64_t chosen_id)
{
    layout->domain = domain;
    layout->id = chosen_id ? chosen_id : next_id++;
    layout->next = layouts;
    while (!atomic_compare_exchange_weak(&layouts, &layout->next, layout)) {
    }
    return layout->id;
}

/* The form and size of one value of a type; no size if we do not know it. */
static struct field describe_type(const char *domain, uint64_t type)
{
    /* From 1 to 18, C's integers and then those of stated widths, each signed and then unsigned. */
    static const uint8_t INTEGER_BYTES[] = {1, 2, 4, 8, 8, 1, 2, 4, 8};
    static const struct {
        uint8_t type, form, bytes;
    } OTHERS[] = {
        {19, FORM_REAL, 4},        {20, FORM_REAL, 8},     {22, FORM_UNSIGNED, 8},
        {23, FORM_HEXADECIMAL, 8}, {32, FORM_UNSIGNED, 1}, {42, FORM_SKIPPED, 2},
        {43, FORM_REAL, 4},        {44, FORM_REAL, 8},     {50, FORM_SKIPPED, 2},
        {68, FORM_UNSIGNED, 4},    {69, FORM_SKIPPED, 4},  {TYPE_REGISTERED_STRING, FORM_STRING_POINTER, 8}};
    if (type >= 1 && type <= 18)
        return (struct field){.form = type % 2 ? FORM_SIGNED : FORM_UNSIGNED,
                              .bytes = INTEGER_BYTES[(type - 1) / 2]};
    for (size_t i = 0; i < sizeof OTHERS / sizeof OTHERS[0]; i++)
        if (OTHERS[i].type == type)
            return (struct field){.form = OTHERS[i].form, .bytes = OTHERS[i].bytes};
    const struct layout *named = find_layout(domain, type);
    if (named && named->enumeration_bytes)
        return (struct field){.form = FORM_UNSIGNED, .bytes = named->enumeration_bytes, .enumeration = named};
    return (struct field){0};
}

static struct field describe_entry(const char *domain, const struct payload_entry *entry, uint64_t *alignment)
{
    bool is_string = entry->type == TYPE_STRING || entry->type == TYPE_UTF8_STRING;
    uint64_t array = entry->flags & ENTRY_ARRAY_KIND;
    struct field field = describe_type(domain, entry->type);
    *alignment = field.bytes ? field.bytes : 1;
    if (entry->flags & ENTRY_IS_POINTER) {
        *alignment = sizeof(void *);
        return (struct field){.form = is_string && !entry->length ? FORM_STRING_POINTER : FORM_SKIPPED,
                              .bytes = sizeof(void *)};
    }
    if ((entry->flags & ENTRY_IS_OFFSET) || (array && array != ENTRY_FIXED_ARRAY))
        return (struct field){0};
    if (is_string)
        return (struct field){.form = FORM_STRING, .bytes = entry->length};
    return array ? (struct field){.bytes = field.bytes * entry->length} : field;
}

static const char *copy_key(const char *domain, const char *name)
{
    return name ? strdup(domain && strcmp(domain, "NCCL") == 0 ? nccl_key(name) : name) : NULL;
}

uint64_t payloads_register_schema(const char *domain, const struct payload_schema *schema)
{
    if (!schema || !schema->entries)
        return 0;
    size_t count = 0;
    while ((!schema->count || count < schema->count) && schema->entries[count].type)
        count++;
    if (schema->type != SCHEMA_STATIC && schema->type != SCHEMA_DYNAMIC) /* a union */
        count = 0;
    struct layout *layout = calloc(1, sizeof *layout + count * sizeof *layout->fields);
    if (!layout)
        return 0;
    uint64_t packing = schema->known_fields & SCHEMA_HAS_PACKING ? schema->packing : 0, end = 0, alignment;
    bool end_is_known = true;
    for (const struct payload_entry *entry = schema->entries; entry < schema->entries + count; entry++) {
        /* An entry that states no offset follows the one before it, as in a C struct. */
        if (!entry->offset && !end_is_known)
            continue;
        struct field field = describe_entry(domain, entry, &alignment);
        alignment = packing && packing < alignment ? packing : alignment;
        field.offset = entry->offset ? entry->offset : (end + alignment - 1) / alignment * alignment;
        end = field.offset + field.bytes;
        end_is_known = field.bytes != 0;
        field.is_message = (entry->flags & ENTRY_MEANING) == ENTRY_IS_MESSAGE && field.form >= FORM_STRING;
        if (!field.form || !field.bytes || (!field.is_message && (entry->flags & ENTRY_IS_HIDDEN)))
            continue;
        field.name = copy_key(domain, entry->name);
        if (field.name && field.form == FORM_UNSIGNED && nccl_key_is_hash(field.name))
            field.form = FORM_HEXADECIMAL;
        layout->fields[layout->count++] = field;
    }
    return publish(layout, domain, schema->known_fields & SCHEMA_HAS_ID ? schema->id : 0);
}

uint64_t payloads_register_enumeration(const char *domain, const struct payload_enumeration *enumeration)
{
    if (!enumeration || !enumeration->entries || !enumeration->bytes || enumeration->bytes > sizeof(uint64_t))
        return 0;
    struct layout *layout = calloc(1, sizeof *layout + enumeration->count * sizeof *layout->fields);
    if (!layout)
        return 0;
    layout->enumeration_bytes = enumeration->bytes;
    for (size_t i = 0; i < enumeration->count && enumeration->entries[i].name; i++)
        layout->fields[layout->count++] = (struct field){.name = strdup(enumeration->entries[i].name),
                                                         .value = enumeration->entries[i].value};
    return publish(layout, domain, enumeration->known_fields & ENUMERATION_HAS_ID ? enumeration->id : 0);
}

static const char *read_string(const struct field *field, const char *place, char *room, size_t room_bytes)
{
    size_t most = field->form == FORM_STRING && field->bytes < room_bytes ? field->bytes : room_bytes - 1;
    if (field->form == FORM_STRING_POINTER)
        memcpy((void *)&place, place, sizeof(void *));
    snprintf(room, room_bytes, "%.*s", (int)most, place ? place : "");
    return room;
}

static void list_field(const struct field *field, const char *place, struct entry_list *out)
{
    char text[LONGEST_STRING];
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    if (field->form >= FORM_STRING) {
        entry_list_add(out, (struct list_entry){VALUE_TEXT, 0, field->name,
                                                read_string(field, place, text, sizeof text)});
        return;
    }
    memcpy(&value, place, field->bytes); /* both supported processors are little-endian */
    if (field->form == FORM_REAL && field->bytes == sizeof(float))
        value.real = value.single;
    struct list_entry entry = {field->form == FORM_REAL ? VALUE_REAL : VALUE_INTEGER, (int64_t)value.bits,
                               field->name, ""};
    int spare_bits = 64 - 8 * (int)field->bytes;
    if (field->form == FORM_SIGNED)
        entry.number = (int64_t)(value.bits << spare_bits) >> spare_bits;
    if (field->form == FORM_HEXADECIMAL || (field->form == FORM_UNSIGNED && entry.number < 0)) {
        snprintf(text, sizeof text, "0x%016" PRIx64, value.bits);
        entry = (struct list_entry){VALUE_TEXT, 0, field->name, text};
    }
    for (size_t i = 0; field->enumeration && i < field->enumeration->count; i++)
        if (field->enumeration->fields[i].value == value.bits && field->enumeration->fields[i].name)
            entry = (struct list_entry){VALUE_TEXT, 0, field->name, field->enumeration->fields[i].name};
    entry_list_add(out, entry);
}

/* NULL if the payload is too short to have it. */
static const char *place_of(const struct field *field, const struct payload *payload)
{
    bool fits = payload->data && field->bytes && field->offset <= payload->bytes &&
                field->bytes <= payload->bytes - field->offset;
    return fits ? (const char *)payload->data + field->offset : NULL;
}

const char *payloads_message(const char *domain, struct payloads payloads, char *room, size_t room_bytes)
{
    for (size_t i = 0; payloads.items && i < payloads.count; i++) {
        const struct layout *layout = find_layout(domain, payloads.items[i].schema);
        for (size_t j = 0; layout && j < layout->count; j++) {
            const char *place = place_of(&layout->fields[j], &payloads.items[i]);
            if (place && layout->fields[j].is_message)
                return read_string(&layout->fields[j], place, room, room_bytes);
        }
    }
    return NULL;
}

void payloads_list(const char *domain, struct payloads payloads, struct entry_list *out)
{
    for (size_t i = 0; payloads.items && i < payloads.count; i++) {
        const struct layout *layout = find_layout(domain, payloads.items[i].schema);
        for (size_t j = 0; layout && j < layout->count; j++) {
            const char *place = place_of(&layout->fields[j], &payloads.items[i]);
            if (place && layout->fields[j].name && !layout->fields[j].is_message)
                list_field(&layout->fields[j], place, out);
        }
    }
}
