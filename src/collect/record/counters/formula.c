#include "collect/record/counters/formula.h"

#include <ctype.h>
#include <string.h>

int32_t formula_add_input(struct program *program, const char *name, size_t length)
{
    int64_t *number = bytemap_slot(&program->input_numbers, name, length);
    vec_at_slot(&program->inputs, number, xstrndup(name, length));
    return (int32_t)*number - 1;
}

static int precedence(char operation)
{
    return operation == '(' ? 0 : operation == '+' || operation == '-' ? 1 : 2;
}

static struct plan_step operand(struct program *program, const char *word, size_t length)
{
    if (isdigit((unsigned char)*word))
        return (struct plan_step){PLAN_NUMBER, 0, (double)strtol(word, NULL, 10)};
    return (struct plan_step){PLAN_INPUT, formula_add_input(program, word, length), 0};
}

/* Dijkstra's shunting yard. */
void formula_add(struct program *program, const char *formula)
{
    VEC(char) waiting = {0};
    for (const char *at = formula;; at++) {
        at += strspn(at, " ");
        if (*at && !strchr("+-*/()", *at)) {
            size_t length = strcspn(at, " )");
            struct plan_step step = operand(program, at, length);
            vec_push(&program->steps, step);
            at += length - 1;
            continue;
        }
        int least = !*at || *at == ')' ? 1 : precedence(*at);
        while (*at != '(' && waiting.count && precedence(*vec_last(&waiting)) >= least)
            vec_push(&program->steps, (struct plan_step){.operation = waiting.items[--waiting.count]});
        if (!*at)
            break;
        if (*at != ')')
            vec_push(&waiting, *at);
        else if (waiting.count)
            waiting.count--;
    }
    vec_push(&program->steps, (struct plan_step){.operation = PLAN_OUTPUT});
    vec_free(&waiting);
}

void formula_free(struct program *program)
{
    strings_free(&program->inputs);
    bytemap_free(&program->input_numbers);
    vec_free(&program->steps);
}
