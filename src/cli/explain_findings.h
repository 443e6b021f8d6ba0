/* Prints findings: for people with the answer on the first screen, or all of them as rows. */
#pragma once

#include "cli/table.h"
#include "explain/findings/findings.h"

struct findings_output {
    enum table_format format;
    bool all;
    int input_count; /* the files as the user named them, for the commands that are suggested */
    char **inputs;
};

void explain_findings(const struct findings *findings, const struct findings_output *output);
