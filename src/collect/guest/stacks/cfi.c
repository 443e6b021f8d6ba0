#include "collect/guest/stacks/cfi.h"

#include "collect/guest/stacks/cfi_entry.h"

/* DWARF's numbers for the registers. */
#ifdef __aarch64__
enum {
    STACK_POINTER = 31,
    FRAME_POINTER = 29
};
#else
enum {
    STACK_POINTER = 7,
    FRAME_POINTER = 6
};
#endif

/* Call frame instructions, from the DWARF standard. The last three hold an operand in their low six bits. */
enum {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SIGNED,
    DEF_CFA_SIGNED,
    DEF_CFA_OFFSET_SIGNED,
    VALUE_OFFSET,
    VALUE_OFFSET_SIGNED,
    VALUE_EXPRESSION,
    TOGGLE_SIGNED_RETURN = 0x2d,
    ARGUMENTS_SIZE,
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0
};

enum {
    OPERATION_DEREFERENCE = 0x06,
    OPERATION_REGISTER_0_PLUS = 0x70
};

#define MAX_REMEMBERED 8

struct machine {
    const struct cfi_entry *entry;
    struct reader reader;
    uintptr_t address; /* that the rule has got to */
    struct cfi_rule rule, initial, remembered[MAX_REMEMBERED];
    int remembered_count;
};

static struct cfi_value value_at(enum cfi_place place, uint64_t offset)
{
    bool fits = (int64_t)offset == (int32_t)offset;
    return (struct cfi_value){.offset = (int32_t)offset, .place = fits ? place : CFI_LOST};
}

static enum cfi_place place_of_register(uint64_t number)
{
    if (number == STACK_POINTER)
        return CFI_STACK_POINTER;
    return number == FRAME_POINTER ? CFI_FRAME_POINTER : CFI_LOST;
}

static void set_register(struct machine *machine, uint64_t number, struct cfi_value value)
{
    if (number == machine->entry->return_register)
        machine->rule.return_address = value;
    else if (number == FRAME_POINTER)
        machine->rule.frame_pointer = value;
}

static void restore_register(struct machine *machine, uint64_t number)
{
    set_register(machine, number,
                 number == FRAME_POINTER ? machine->initial.frame_pointer : machine->initial.return_address);
}

/* The only expressions understood are those that GCC writes for a frame that it realigns. */
static struct cfi_value read_expression(struct reader *reader, bool dereferenced)
{
    uint64_t length = cfi_unsigned(reader);
    if (reader->failed || length > reader->end - reader->at) {
        reader->failed = true;
        return value_at(CFI_LOST, 0);
    }
    uintptr_t end = reader->at + length;
    struct cfi_value value = value_at(CFI_LOST, 0);
    if (length >= 2 && reader_byte(reader) == OPERATION_REGISTER_0_PLUS + FRAME_POINTER) {
        uint64_t offset = cfi_signed(reader);
        if ((!dereferenced || reader_byte(reader) == OPERATION_DEREFERENCE) && reader->at == end)
            value = value_at(CFI_AT_FRAME_POINTER, offset);
    }
    reader->at = end;
    return value;
}

static void run_register_instruction(struct machine *machine, uint8_t instruction)
{
    struct reader *reader = &machine->reader;
    uint64_t number = cfi_unsigned(reader), factor = machine->entry->data_factor;
    struct cfi_value value = value_at(CFI_LOST, 0);
    if (instruction == OFFSET_EXTENDED)
        value = value_at(CFI_AT_CFA, cfi_unsigned(reader) * factor);
    else if (instruction == OFFSET_EXTENDED_SIGNED)
        value = value_at(CFI_AT_CFA, cfi_signed(reader) * factor);
    else if (instruction == SAME_VALUE)
        value = value_at(CFI_UNCHANGED, 0);
    else if (instruction == EXPRESSION)
        value = read_expression(reader, false);
    else if (instruction == VALUE_EXPRESSION)
        read_expression(reader, false);
    else if (instruction != UNDEFINED)
        cfi_unsigned(reader);
    set_register(machine, number, value);
}

static void run_cfa_instruction(struct machine *machine, uint8_t instruction)
{
    struct reader *reader = &machine->reader;
    struct cfi_value *cfa = &machine->rule.cfa;
    enum cfi_place place = cfa->place == CFI_AT_FRAME_POINTER ? CFI_LOST : cfa->place;
    uint64_t offset = (uint64_t)cfa->offset;
    if (instruction == DEF_CFA || instruction == DEF_CFA_SIGNED || instruction == DEF_CFA_REGISTER)
        place = place_of_register(cfi_unsigned(reader));
    if (instruction == DEF_CFA || instruction == DEF_CFA_OFFSET)
        offset = cfi_unsigned(reader);
    if (instruction == DEF_CFA_SIGNED || instruction == DEF_CFA_OFFSET_SIGNED)
        offset = cfi_signed(reader) * machine->entry->data_factor;
    *cfa = instruction == DEF_CFA_EXPRESSION ? read_expression(reader, true) : value_at(place, offset);
}

static void run_state_instruction(struct machine *machine, uint8_t instruction)
{
    if (instruction == REMEMBER_STATE && machine->remembered_count < MAX_REMEMBERED)
        machine->remembered[machine->remembered_count++] = machine->rule;
    else if (instruction == RESTORE_STATE && machine->remembered_count > 0)
        machine->rule = machine->remembered[--machine->remembered_count];
    else
        machine->reader.failed = true;
}

static void run_instruction(struct machine *machine)
{
    struct reader *reader = &machine->reader;
    uint8_t byte = reader_byte(reader), operand = byte & 0x3f;
    uint8_t instruction = byte >= ADVANCE ? byte - operand : byte;
    switch (instruction) {
    case NOP:
    case TOGGLE_SIGNED_RETURN:
        break;
    case ARGUMENTS_SIZE:
        cfi_unsigned(reader);
        break;
    case ADVANCE:
        machine->address += operand * machine->entry->code_factor;
        break;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->address +=
            reader_fixed(reader, 1 << (instruction - ADVANCE_1)) * machine->entry->code_factor;
        break;
    case OFFSET:
        set_register(machine, operand,
                     value_at(CFI_AT_CFA, cfi_unsigned(reader) * machine->entry->data_factor));
        break;
    case RESTORE:
    case RESTORE_EXTENDED:
        restore_register(machine, instruction == RESTORE ? operand : cfi_unsigned(reader));
        break;
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SIGNED:
    case UNDEFINED:
    case SAME_VALUE:
    case REGISTER:
    case EXPRESSION:
    case VALUE_OFFSET:
    case VALUE_OFFSET_SIGNED:
    case VALUE_EXPRESSION:
        run_register_instruction(machine, instruction);
        break;
    case DEF_CFA:
    case DEF_CFA_SIGNED:
    case DEF_CFA_REGISTER:
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SIGNED:
    case DEF_CFA_EXPRESSION:
        run_cfa_instruction(machine, instruction);
        break;
    case REMEMBER_STATE:
    case RESTORE_STATE:
        run_state_instruction(machine, instruction);
        break;
    default:
        reader->failed = true;
    }
}

static void run_until(struct machine *machine, uintptr_t start, uintptr_t end, uintptr_t address)
{
    machine->reader.at = start;
    machine->reader.end = end;
    while (reader_has_more(&machine->reader) && machine->address <= address)
        run_instruction(machine);
}

struct cfi_rule cfi_find_rule(struct memory *memory, uintptr_t index, uintptr_t address)
{
    struct cfi_entry entry;
    if (!cfi_entry_find(memory, index, address, &entry))
        return (struct cfi_rule){0};
    struct machine machine = {.entry = &entry,
                              .reader = {.memory = memory},
                              .address = entry.function_start,
                              .rule.frame_pointer.place = CFI_UNCHANGED};
    run_until(&machine, entry.common_start, entry.common_end, address);
    machine.initial = machine.rule;
    run_until(&machine, entry.own_start, entry.own_end, address);
    return machine.reader.failed ? (struct cfi_rule){0} : machine.rule;
}
