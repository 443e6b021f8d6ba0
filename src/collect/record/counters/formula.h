/* Compiles formulas of CUPTI's metrics into the steps of a plan. A formula is names, numbers, + - * / and
 * brackets, with spaces between the operators and the rest. */
#pragma once

#include "base/map.h"
#include "base/string_list.h"
#include "collect/common/counter_plan.h"

/* Zeroed means empty. */
struct program {
    string_list inputs; /* each once */
    struct bytemap input_numbers;
    VEC(struct plan_step) steps;
};

/* Returns its place among the inputs. */
int32_t formula_add_input(struct program *program, const char *name, size_t length);
/* Adds the formula as the next output. It must be well formed. */
void formula_add(struct program *program, const char *formula);
void formula_free(struct program *program);
