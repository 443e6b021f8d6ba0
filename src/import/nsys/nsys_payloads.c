/* NVTX's extended payloads, which an export made with --include-blobs=true holds as the program's own
 * structs. Two tables give their layouts and the names of their enumerations' values. */
#include "base/nccl.h"
#include "import/nsys/nsys.h"

enum {
    MOST_ENTRIES = 4096,
    FIRST_OWN_TYPE = 1 << 24 /* from here on, a type is the id of an enumeration or of another layout */
};

static void read_entries(struct nsys *nsys, const char *table, const char *columns)
{
    sqlite3_stmt *query = foreign_select(&nsys->source.foreign, table, columns, "WHERE NOT ifnull(c6, 0)");
    while (foreign_step(&nsys->source.foreign, &query))
        if (foreign_text(query, 4) && nsys->payload_entries.count < MOST_ENTRIES)
            vec_push(
                &nsys->payload_entries,
                (struct payload_entry){foreign_integer(query, 0), foreign_integer(query, 1),
                                       foreign_integer(query, 2), MAX(foreign_integer(query, 3), 0),
                                       nccl_key(pool_text(&nsys->source.texts, foreign_text(query, 4)))});
}

void nsys_read_payload_layouts(struct nsys *nsys)
{
    /* A field with flags is an array or a pointer. The first field's offset is NULL. */
    read_entries(nsys, "NVTX_PAYLOAD_SCHEMA_ENTRIES", "domainId,schemaId,type,offset,name,flags");
    read_entries(nsys, "NVTX_PAYLOAD_ENUM_ENTRIES", "domainId,schemaId,-,value,name,-");
}

static struct arg read_field(const struct nsys *nsys, const struct payload_entry *field, const char *bytes,
                             uint64_t size)
{
    /* By NVTX's numbers for the C types; negative if signed. */
    static const int8_t WIDTHS[] = {0, -1, 1, -2, 2, -4, 4, -8, 8, -8, 8, -1,
                                    1, -2, 2, -4, 4, -8, 8, 4,  8, 0,  8, 8};
    enum {
        FLOAT = 19,
        DOUBLE = 20
    };
    int width = field->type >= FIRST_OWN_TYPE              ? -4
                : (uint64_t)field->type < COUNT_OF(WIDTHS) ? WIDTHS[field->type]
                                                           : 0;
    union {
        int64_t integer;
        float single;
        double real;
    } value = {0};
    if (!width || (uint64_t)field->offset_or_value + (uint64_t)abs(width) > size)
        return ARG_TEXT(NULL, NULL);
    memcpy(&value, bytes + field->offset_or_value, (size_t)abs(width));
    if (field->type == FLOAT || field->type == DOUBLE)
        return ARG_REAL(field->name, field->type == FLOAT ? value.single : value.real);
    if (width < 0 && width > -8 && value.integer >> (-8 * width - 1))
        value.integer -= INT64_C(1) << -8 * width;
    vec_each (named, &nsys->payload_entries)
        if (named->type == UNKNOWN && named->domain == field->domain && named->schema == field->type &&
            named->offset_or_value == value.integer)
            return ARG_TEXT(field->name, named->name);
    return ARG_INTEGER(field->name, value.integer);
}

void nsys_add_payload(struct nsys *nsys, const char *blob, size_t size, struct arg_list *args)
{
    struct {
        int64_t domain, schema, size, unused;
    } header;
    if (size < sizeof header)
        return;
    memcpy(&header, blob, sizeof header);
    vec_each (field, &nsys->payload_entries) {
        if (field->type == UNKNOWN || field->domain != header.domain || field->schema != header.schema)
            continue;
        struct arg arg =
            read_field(nsys, field, blob + sizeof header, MIN((uint64_t)header.size, size - sizeof header));
        char hash[24];
        snprintf(hash, sizeof hash, "0x%016llx", (unsigned long long)arg.value.integer);
        arg_list_add(args, nccl_key_is_hash(field->name) ? ARG_TEXT(arg.key, hash) : arg);
    }
}
