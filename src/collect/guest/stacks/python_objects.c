#include "collect/guest/stacks/python_objects.h"

#include "collect/guest/stacks/reader.h"

#define MAX_TABLE_BYTES (1 << 20)
#define MAX_CHARACTER_BYTES 4

static size_t encode_character(uint32_t character, char *out)
{
    /* Python keeps the bytes of a path that are not UTF-8 as these surrogates. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out = (char)character;
        return 1;
    }
    size_t length = 2 + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)((0xf00 >> length) | character);
    return length;
}

static void read_wide_text(struct reader *reader, int character_bytes, char *out, size_t size)
{
    size_t used = 0;
    while (reader_has_more(reader) && used + MAX_CHARACTER_BYTES < size)
        used += encode_character((uint32_t)reader_fixed(reader, character_bytes), out + used);
    out[reader->failed ? 0 : used] = 0;
}

void python_read_text(struct memory *memory, const struct python_layout *layout, uintptr_t text, char *out,
                      size_t size)
{
    size_t length = memory_word(memory, text + PYTHON_OBJECT_SIZE);
    uintptr_t state = memory_word(memory, text + PYTHON_TEXT_STATE);
    int character_bytes = (int)(state >> PYTHON_TEXT_KIND_SHIFT & 7);
    length = length < size ? length : size - 1;
    out[0] = 0;
    if (!(state & PYTHON_TEXT_COMPACT) || character_bytes == 0 || character_bytes > MAX_CHARACTER_BYTES)
        return;
    if (state & PYTHON_TEXT_ASCII) {
        out[memory_read(memory, text + layout->ascii_data, out, length) ? length : 0] = 0;
        return;
    }
    uintptr_t start = text + layout->compact_data;
    struct reader reader = {.memory = memory, .at = start, .end = start + length * character_bytes};
    read_wide_text(&reader, character_bytes, out, size);
}

/* 3.10: pairs of bytes, for how many bytes of code follow and how the line changes for them. */
static int64_t find_in_pairs(struct reader *reader, int64_t line, int64_t instruction)
{
    for (int64_t covered_bytes = 0; reader_has_more(reader);) {
        covered_bytes += reader_byte(reader);
        int change = (reader_byte(reader) ^ 0x80) - 0x80;
        bool has_line = change != INT8_MIN;
        line += has_line ? change : 0;
        if (covered_bytes / 2 > instruction)
            return has_line ? line : 0;
    }
    return 0;
}

/* From 3.11: only the first byte of an entry has its top bit set. That byte holds the entry's form and how
 * many code units it covers; the others hold columns, after the change of line in the two long forms. */
static int64_t find_in_locations(struct reader *reader, int64_t line, int64_t instruction)
{
    enum {
        SAME_LINE = 10,
        NO_COLUMNS = 13,
        LONG_FORM = 14,
        NO_LINE = 15
    };
    for (int64_t covered = 0; reader_has_more(reader);) {
        uint8_t first = reader_byte(reader);
        if (!(first & 0x80))
            continue;
        int form = first >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM) {
            uint32_t change = (uint32_t)reader_groups(reader, 6, false);
            line += change & 1 ? -(int64_t)(change >> 1) : (int64_t)(change >> 1);
        } else if (form >= SAME_LINE && form < NO_COLUMNS) {
            line += form - SAME_LINE;
        }
        covered += (first & 7) + 1;
        if (covered > instruction)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

int64_t python_find_line(struct memory *memory, const struct python_layout *layout, uintptr_t table,
                         int64_t first_line, int64_t instruction)
{
    size_t size = memory_word(memory, table + PYTHON_OBJECT_SIZE);
    uintptr_t start = table + PYTHON_BYTES_DATA;
    struct reader reader = {
        .memory = memory, .at = start, .end = start + (size < MAX_TABLE_BYTES ? size : MAX_TABLE_BYTES)};
    int64_t line = layout->minor == 10 ? find_in_pairs(&reader, first_line, instruction)
                                       : find_in_locations(&reader, first_line, instruction);
    return reader.failed || line < 0 ? 0 : line;
}
