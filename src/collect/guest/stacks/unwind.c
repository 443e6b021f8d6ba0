#include "collect/guest/stacks/unwind.h"

#include "base/hash.h"

#ifdef __aarch64__
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* pointer authentication signs the rest */
#else
#define ADDRESS_MASK UINT64_MAX
#endif

static const struct cfi_rule *find_rule(struct unwinder *unwinder, struct memory *memory,
                                        const struct module *module, uintptr_t address)
{
    size_t count = sizeof unwinder->rules / sizeof unwinder->rules[0];
    /* Working a rule out takes a dozen system calls, so two that collide must not evict each other. */
    struct known_rule *set = &unwinder->rules[hash_word(address) % (count / 4) * 4];
    for (int i = 0; i < 4; i++)
        if (set[i].address == address && set[i].module_serial == module->serial)
            return &set[i].rule;
    memmove(set + 1, set, 3 * sizeof *set);
    *set = (struct known_rule){address, module->serial, cfi_find_rule(memory, module->unwind_index, address)};
    return &set->rule;
}

/* 0 if it is lost. */
static uintptr_t evaluate(struct cfi_value value, struct memory *memory, const struct registers *registers,
                          uintptr_t cfa)
{
    uintptr_t offset = (uintptr_t)value.offset;
    switch (value.place) {
    case CFI_AT_CFA:
        return memory_word(memory, cfa + offset);
    case CFI_AT_FRAME_POINTER:
        return memory_word(memory, registers->frame_pointer + offset);
    case CFI_STACK_POINTER:
        return registers->stack_pointer + offset;
    case CFI_FRAME_POINTER:
        return registers->frame_pointer + offset;
    default:
        return 0;
    }
}

bool unwind_step(struct unwinder *unwinder, struct memory *memory, const struct module *module,
                 struct registers *registers)
{
    /* A return address may be the first byte of the next function, after a call that never returns. */
    const struct cfi_rule *rule = find_rule(unwinder, memory, module, registers->address - 1);
    uintptr_t cfa = evaluate(rule->cfa, memory, registers, 0);
    if (cfa <= registers->stack_pointer)
        return false;
    uintptr_t address = evaluate(rule->return_address, memory, registers, cfa) & ADDRESS_MASK;
    if (rule->frame_pointer.place != CFI_UNCHANGED)
        registers->frame_pointer = evaluate(rule->frame_pointer, memory, registers, cfa);
    registers->address = address;
    registers->stack_pointer = cfa;
    return address != 0;
}
