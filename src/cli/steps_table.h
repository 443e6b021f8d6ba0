/* Steps as rows: for `cutline steps --csv` and `--json`, and the table `steps` of `cutline sql`. */
#pragma once

#include "cli/table.h"
#include "db/query.h"
#include "explain/steps/steps.h"

void steps_print_rows(const struct trace *trace, const loop_list *loops, enum table_format format);
/* Says on stderr if the steps are only a sample. */
void steps_say_sampled(const loop_list *loops);

extern const struct computed_table STEPS_TABLE; /* followed by the other computed tables */
