/* A process's place in a job started by mpirun, srun or torchrun, from the launcher's variables. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline const char *rank_first_number(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value && *value && !value[strspn(value, "0123456789")])
            return value;
    }
    return NULL;
}

/* Digits, or NULL outside such a job. The launcher that usually runs innermost comes first. */
static inline const char *rank_from_environment(void)
{
    return rank_first_number(
        (const char *const[]){"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", NULL});
}

static inline bool rank_has_peers(void)
{
    const char *size = rank_first_number((const char *const[]){"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE",
                                                               "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL});
    return rank_from_environment() && size && strtol(size, NULL, 10) > 1;
}
