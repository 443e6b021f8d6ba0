/* cutline attach and cutline snapshot: ask the recorder of a running job for a trace. */
#include "base/text.h"
#include "cli/input.h"
#include "cli/recorded.h"
#include "cli/verb.h"
#include "cli/warnings.h"
#include "collect/record/excerpt.h"
#include "collect/record/jobs.h"
#include "collect/record/output_name.h"
#include "collect/record/requests.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_DURATION_NS INT64_C(5000000000)
#define SHORTEST_DURATION_NS INT64_C(1000000)

static volatile sig_atomic_t recorder = -1;

static void list_jobs(const struct verb *verb, const job_list *jobs)
{
    verb_say("%zu jobs could be meant; name one, as in: cutline %s %lld", jobs->count, verb->name,
             (long long)jobs->items->pid);
    vec_each (job, jobs) {
        char *command = jobs_command(job);
        verb_say("%8lld  %-9s  %s", (long long)job->pid, job->stands_by ? "--standby" : "--last", command);
        free(command);
    }
}

static void drop_jobs_standing_by(job_list *jobs)
{
    size_t count = 0;
    vec_each (job, jobs)
        if (job->stands_by)
            free(job->folder);
        else
            jobs->items[count++] = *job;
    jobs->count = count;
}

/* Returns a connection to the job's recorder, or says why not and returns -1. */
static int reach_job(const struct verb *verb, int64_t pid)
{
    job_list jobs = {0};
    struct error error;
    if (pid && !jobs_find_of((pid_t)pid, &jobs, &error))
        return verb_fail(&error), -1;
    if (!pid)
        jobs_find_all(&jobs);
    if (!pid && verb == &verb_snapshot)
        drop_jobs_standing_by(&jobs);
    int connection = jobs.count == 1 ? requests_connect(jobs.items->folder) : -1;
    if (jobs.count > 1)
        list_jobs(verb, &jobs);
    else if (!jobs.count && verb == &verb_snapshot)
        verb_say(
            "no job of yours keeps its last seconds; start one with `cutline record --last 10s -- COMMAND`");
    else if (!jobs.count)
        verb_say("no job of yours stands by; start one with `cutline record --standby -- COMMAND`");
    else if (connection < 0)
        verb_say("cannot reach the job's recorder in %s: %s; check that the job still runs",
                 jobs.items->folder, strerror(errno));
    jobs_free(&jobs);
    return connection;
}

static void end_early(int number)
{
    (void)number;
    shutdown(recorder, SHUT_WR);
}

/* The recorder first says which files it has begun, in case it dies. */
static bool await_answer(struct answer *answer)
{
    struct answer begun = {0};
    while (recv(recorder, answer, sizeof *answer, 0) == sizeof *answer) {
        if (!*answer->draft)
            return true;
        begun = *answer;
    }
    if (*begun.draft)
        excerpt_clear_away(begun.path, begun.draft);
    return false;
}

static int ask(const struct request *request, size_t folder_length)
{
    struct answer answer;
    struct sigaction once = {.sa_handler = end_early, .sa_flags = SA_RESTART | SA_RESETHAND};
    bool is_sent = send(recorder, request, sizeof *request, MSG_NOSIGNAL) == sizeof *request;
    sigaction(SIGINT, &once, NULL);
    if (!is_sent || !await_answer(&answer)) {
        verb_say("the job's recorder did not answer: it has ended, or is another version of cutline; "
                 "use the one that started the job");
        return EXIT_FAILED;
    }
    if (!answer.is_saved)
        return verb_fail(&answer.error);
    struct trace *trace = trace_open(answer.path, &answer.error);
    if (trace)
        warnings_say(trace, NULL);
    bool lost_all =
        trace && !answer.totals.calls &&
        (trace_has_notice(trace, NOTICE_DROPPED, 0) || trace_has_notice(trace, NOTICE_GPU_NOT_TRACED, 0));
    trace_close(trace);
    if (lost_all)
        return EXIT_FAILED;
    if (!answer.totals.calls)
        verb_say("the job made no CUDA call in that time; `cutline explain` on the file says where it was");
    recorded_say(answer.path + folder_length, &answer.totals);
    return EXIT_DONE;
}

/* The recorder has another working folder. Sets the length of what goes before the name. */
static bool choose_path(const char *pattern, struct request *request, size_t *folder_length,
                        struct error *error)
{
    char *name = output_name_expand(pattern ? pattern : DEFAULT_TRACE, error);
    if (!name)
        return false;
    char *folder = *name == '/' ? NULL : realpath(".", NULL);
    *folder_length = folder ? strlen(folder) + 1 : 0;
    bool fits = (folder || *name == '/') &&
                snprintf(request->path, sizeof request->path, "%s%s%s", folder ? folder : "",
                         folder ? "/" : "", name) < (int)sizeof request->path - 16;
    request->takes_free_name = !pattern && !request->force;
    free(folder);
    free(name);
    return fits || error_set(error, "the path is too long, or this folder has gone; choose another with -o");
}

static int run(const struct verb *verb, int argc, char **argv)
{
    bool attaches = verb == &verb_attach;
    struct request request = {.magic = REQUEST_MAGIC, .duration_ns = attaches ? DEFAULT_DURATION_NS : 0};
    umask(request.file_mask = umask(0));
    const char *output = NULL;
    const struct flag flags[] = {
        {"duration", 'd', "TIME", "how long to record (5s); Ctrl-C ends it sooner",
         .duration_ns = &request.duration_ns},
        {"output", 'o', "FILE", "the trace (the first free of cutline.db, cutline.2.db...)", .text = &output},
        {"force", 'f', NULL, "replace an existing file", .on = &request.force},
        {0}};
    argc = verb_arguments(verb, attaches ? flags : flags + 1, argc, argv);
    int64_t pid = 0;
    if (argc > 1 || (argc && (!units_parse_integer(argv[0], &pid) || pid <= 0 || pid > INT_MAX)))
        return verb_misused(verb, "name the job by the id of one of its processes, not '%s'", argv[argc - 1]);
    if (attaches && request.duration_ns < SHORTEST_DURATION_NS)
        return verb_misused(verb, "--duration takes a time of 1ms or more, such as 2s");
    struct error error;
    size_t folder_length;
    if (!choose_path(output, &request, &folder_length, &error))
        return verb_misused(verb, "%s", error.message);
    recorder = reach_job(verb, pid);
    return recorder < 0 ? EXIT_FAILED : ask(&request, folder_length);
}

const struct verb verb_attach = {"attach", "[PID] [-d TIME] [-o FILE]",
                                 "record a window of a job that `record --standby` started", run, false};
const struct verb verb_snapshot = {"snapshot", "[PID] [-o FILE]",
                                   "save the last seconds of a job that `record --last` started", run, false};
