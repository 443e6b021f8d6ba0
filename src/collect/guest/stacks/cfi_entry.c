#include "collect/guest/stacks/cfi_entry.h"

#define MAX_ENTRY_BYTES (1 << 20)

/* How a pointer is written: a form in the low bits, and what it is relative to in the high ones. */
enum {
    FORM_WORD = 0x00,
    FORM_UNSIGNED_4 = 0x03,
    FORM_UNSIGNED_8 = 0x04,
    FORM_SIGNED_4 = 0x0b,
    FORM_SIGNED_8 = 0x0c,
    FORM_MASK = 0x0f,
    FROM_ITSELF = 0x10,
    FROM_INDEX = 0x30,
    FROM_MASK = 0x70
};

static uint64_t read_pointer(struct reader *reader, uint8_t encoding)
{
    uint64_t base = (encoding & FROM_MASK) == FROM_ITSELF ? reader->at : 0;
    switch (encoding & FORM_MASK) {
    case FORM_WORD:
    case FORM_UNSIGNED_8:
    case FORM_SIGNED_8:
        return base + reader_fixed(reader, 8);
    case FORM_UNSIGNED_4:
        return base + reader_fixed(reader, 4);
    case FORM_SIGNED_4:
        return base + (uint64_t)(int32_t)reader_fixed(reader, 4);
    default:
        reader->failed = true;
        return 0;
    }
}

/* The entry of the last function that starts at or before the address, or 0. */
static uintptr_t search_index(struct memory *memory, uintptr_t index, uintptr_t address)
{
    struct reader reader = {.memory = memory, .at = index, .end = UINTPTR_MAX};
    uint8_t version = reader_byte(&reader), section_encoding = reader_byte(&reader);
    uint8_t count_encoding = reader_byte(&reader), table_encoding = reader_byte(&reader);
    read_pointer(&reader, section_encoding);
    uint64_t low = 0, high = read_pointer(&reader, count_encoding);
    if (reader.failed || version != 1 || table_encoding != (FROM_INDEX | FORM_SIGNED_4))
        return 0;
    uintptr_t found = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct {
            int32_t function, entry;
        } row;
        if (!memory_read(memory, reader.at + middle * sizeof row, &row, sizeof row))
            return 0;
        if (index + (uintptr_t)row.function <= address) {
            found = index + (uintptr_t)row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static struct reader open_entry(struct memory *memory, uintptr_t start)
{
    struct reader reader = {.memory = memory, .at = start, .end = UINTPTR_MAX};
    uint64_t length = reader_fixed(&reader, 4);
    reader.end = reader.at + length;
    reader.failed = reader.failed || length > MAX_ENTRY_BYTES;
    return reader;
}

/* Returns the encoding of the functions' addresses. */
static uint8_t read_augmentation(struct reader *reader, const char *letters)
{
    uint64_t length = cfi_unsigned(reader);
    uintptr_t end = reader->at + length;
    uint8_t encoding = FORM_WORD;
    for (; *letters; letters++) {
        if (*letters == 'R')
            encoding = reader_byte(reader);
        else if (*letters == 'P')
            read_pointer(reader, reader_byte(reader));
        else if (*letters == 'L')
            reader_byte(reader);
        else if (*letters == 'S') /* a signal's frame: what it interrupted did not make this call */
            reader->failed = true;
    }
    reader->failed = reader->failed || end < reader->at;
    reader->at = end;
    return encoding;
}

static bool read_common(struct memory *memory, uintptr_t start, struct cfi_entry *entry, uint8_t *encoding,
                        bool *augmented)
{
    struct reader reader = open_entry(memory, start);
    uint64_t id = reader_fixed(&reader, 4);
    uint8_t version = reader_byte(&reader);
    char letters[8];
    for (size_t i = 0; (letters[i] = (char)reader_byte(&reader)); i++)
        if (i + 1 == sizeof letters)
            return false;
    *augmented = letters[0] == 'z';
    if (id != 0 || (version != 1 && version != 3) || (letters[0] && !*augmented))
        return false;
    entry->code_factor = cfi_unsigned(&reader);
    entry->data_factor = cfi_signed(&reader);
    entry->return_register = version == 1 ? reader_byte(&reader) : cfi_unsigned(&reader);
    *encoding = *augmented ? read_augmentation(&reader, letters + 1) : FORM_WORD;
    entry->common_start = reader.at;
    entry->common_end = reader.end;
    return !reader.failed;
}

bool cfi_entry_find(struct memory *memory, uintptr_t index, uintptr_t address, struct cfi_entry *entry)
{
    struct reader reader = open_entry(memory, search_index(memory, index, address));
    uintptr_t here = reader.at;
    uintptr_t common = here - reader_fixed(&reader, 4);
    uint8_t encoding = 0;
    bool augmented = false;
    if (reader.failed || !read_common(memory, common, entry, &encoding, &augmented))
        return false;
    entry->function_start = read_pointer(&reader, encoding);
    uint64_t function_bytes = read_pointer(&reader, encoding & FORM_MASK);
    uint64_t skipped = augmented ? cfi_unsigned(&reader) : 0;
    entry->own_start = reader.at + skipped;
    entry->own_end = reader.end;
    return !reader.failed && skipped <= reader.end - reader.at &&
           address - entry->function_start < function_bytes;
}
