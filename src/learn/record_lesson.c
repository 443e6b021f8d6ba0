#include "learn/record_lesson.h"

#include "base/files.h"
#include "learn/catalogue.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs the words as a command, and frees them. */
static bool succeeds(string_list *words)
{
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status = -1;
    vec_push(words, NULL);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (posix_spawn(&pid, words->items[0], &actions, NULL, words->items, environ) == 0)
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
            continue;
    posix_spawn_file_actions_destroy(&actions);
    strings_free(words);
    return status == 0;
}

static char *find_nvcc(void)
{
    string_list folders = {0};
    char *found = NULL;
    const char *const toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"};
    strings_split(&folders, getenv("PATH"), ":");
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        if (toolkits[i])
            vec_push(&folders, xasprintf("%s/bin", toolkits[i]));
    vec_each (folder, &folders) {
        char *path = xasprintf("%s/nvcc", *folder);
        if (!found && access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    strings_free(&folders);
    return found;
}

static bool build(const struct lesson *lesson, const char *program, struct error *error)
{
    string_list words = {0};
    char *nvcc = find_nvcc();
    if (!nvcc)
        return error_set(error,
                         "--record needs the CUDA Toolkit's nvcc; put it on the PATH or set CUDA_HOME");
    vec_push(&words, nvcc);
    strings_split(&words, "-O2 -g -arch=native -o", " ");
    strings_add(&words, program);
    strings_add(&words, lesson->program.path);
    char *bundled = catalogue_bundled_folder();
    if (bundled) /* so that "../lesson.cuh" is found from a lesson that lies elsewhere */
        vec_push(&words, xasprintf("-I%s/early-return", bundled));
    free(bundled);
    strings_split(&words, lesson->nvcc, " ");
    return succeeds(&words) ||
           error_set(error, "nvcc could not build %s; its messages are above", lesson->program.path);
}

static bool record(const struct lesson *lesson, const char *program, const char *trace, bool force,
                   struct error *error)
{
    string_list words = {0};
    strings_split(&words, force ? "/proc/self/exe record --force -o" : "/proc/self/exe record -o", " ");
    strings_add(&words, trace);
    strings_add(&words, program);
    strings_split(&words, lesson->arguments, " ");
    return succeeds(&words) ||
           error_set(error, "the lesson could not be recorded here; 'cutline doctor' checks the GPU, and "
                            "without --record the lesson uses its own recording");
}

bool record_lesson(const struct lesson *lesson, const char *trace, bool force,
                   void (*say)(const char *format, ...), struct error *error)
{
    if (!force && access(trace, F_OK) == 0)
        return error_set(error, "%s exists; replace it with --force, or walk through it with --trace %s",
                         trace, trace);
    char *folder = scratch_create_temporary("cutline-lesson", error);
    if (!folder)
        return false;
    char *program = xasprintf("%s/%s", folder, lesson->name);
    say("building and recording %s", lesson->program.path);
    bool is_done = build(lesson, program, error) && record(lesson, program, trace, force, error);
    scratch_remove(folder);
    free(program);
    free(folder);
    return is_done;
}
