/* A process's place in a job started by mpirun, srun or torchrun, from the launcher's variables.
 *
 * Launchers nest, and variables are inherited, so a process may have those of several. The innermost
 * launcher's are the ones that tell it from its neighbours. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first of these variables that holds digits, or NULL. */
#define RANK_VARIABLE(...) rank_first_number((const char *const[]){__VA_ARGS__, NULL})

static inline const char *rank_first_number(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value && *value && !value[strspn(value, "0123456789")])
            return value;
    }
    return NULL;
}

struct rank {
    const char *digits; /* NULL outside such a job */
    long job_size;      /* 0 if unknown */
};

static inline long rank_count(const char *digits)
{
    return digits ? strtol(digits, NULL, 10) : 0;
}

static inline FILE *rank_open_of(int pid, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return fopen(path, "re");
}

/* Through how many ancestors in a row a variable has come down. `prefix` is its name and "=". */
static inline int rank_generations(const char *prefix)
{
    char *entry = NULL;
    size_t size = 0;
    int count = 0;
    for (int pid = getppid(); pid > 0; count++) {
        bool found = false;
        FILE *file = rank_open_of(pid, "environ");
        while (file && !found && getdelim(&entry, &size, '\0', file) > 0)
            found = strncmp(entry, prefix, strlen(prefix)) == 0;
        if (file)
            fclose(file);
        if (!found || !(file = rank_open_of(pid, "status")))
            break;
        const char *parent = getdelim(&entry, &size, '\0', file) > 0 ? strstr(entry, "\nPPid:") : NULL;
        pid = parent ? (int)rank_count(parent + strlen("\nPPid:")) : 0;
        fclose(file);
    }
    free(entry);
    return count;
}

static inline struct rank rank_in_job(void)
{
    struct rank torch = {RANK_VARIABLE("RANK"), rank_count(RANK_VARIABLE("WORLD_SIZE"))};
    struct rank mpi = {RANK_VARIABLE("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"),
                       rank_count(RANK_VARIABLE("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"))};
    if (!torch.digits || !mpi.digits)
        return torch.digits ? torch : mpi;
    /* A batch script has a SLURM_PROCID too, and no job size. */
    bool mpi_is_alone = mpi.job_size == 1 ||
                        (!mpi.job_size && !RANK_VARIABLE("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK") &&
                         !rank_count(mpi.digits));
    /* Inside mpirun or srun, a launcher such as torchrun is started once for each machine, and sets
     * LOCAL_RANK. */
    bool once_a_machine = rank_count(RANK_VARIABLE("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")) <= 1 &&
                          RANK_VARIABLE("LOCAL_RANK") && torch.job_size > mpi.job_size;
    bool by_torchrun = getenv("TORCHELASTIC_RUN_ID") && torch.job_size >= mpi.job_size;
    /* An mpirun that was started inside torchrun has passed torchrun's variables on. */
    if (by_torchrun && getenv("OMPI_COMM_WORLD_RANK") && mpi.job_size > 1 &&
        rank_generations("TORCHELASTIC_RUN_ID=") > rank_generations("OMPI_COMM_WORLD_RANK="))
        return mpi;
    if (mpi_is_alone || once_a_machine || by_torchrun)
        return torch;
    return (struct rank){mpi.digits, mpi.job_size ? mpi.job_size : torch.job_size};
}

static inline const char *rank_from_environment(void)
{
    return rank_in_job().digits;
}
