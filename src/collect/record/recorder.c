#include "collect/record/recorder.h"

#include "base/buffer.h"
#include "base/command_line.h"
#include "base/progress.h"
#include "collect/record/launch.h"
#include "collect/record/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND_NS INT64_C(1000000)
#define READ_INTERVAL_NS (100 * MILLISECOND_NS)
#define QUIET_COMMIT_INTERVAL_NS (500 * MILLISECOND_NS) /* moves the end of a trace whose program hangs */
#define FLUSH_WAIT_NS (500 * MILLISECOND_NS)
#define STRAGGLER_NOTICE_NS (1000 * MILLISECOND_NS)

struct recorder {
    const struct recording *recording;
    char *library, *stand_in, *log;
    struct spool_folder folder;
    struct drain drain;
    bool failed; /* the trace cannot be written; the spool is left for recovery */
    struct error *error;

    sigset_t awaited, original_mask;
    pid_t child, viewer; /* 0 once they have ended */
    int wait_status;
    bool impatient; /* asked not to wait for the processes that the program left behind */
    int64_t last_commit_ns;
};

static int64_t unix_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void add_notice(struct recorder *recorder, enum notice_kind kind, int64_t process, const char *text)
{
    writer_notice(recorder->drain.writer, &(struct notice){kind, process, UNKNOWN, text});
}

/* Returns whether the spool has been read to its end. */
static bool save(struct recorder *recorder)
{
    struct drain *drain = &recorder->drain;
    if (recorder->failed)
        return true;
    bool caught_up = drain_read(drain);
    if (!drain->has_news && monotonic_ns() - recorder->last_commit_ns < QUIET_COMMIT_INTERVAL_NS)
        return caught_up;
    int64_t now_ns = caught_up && drain->processes.count && !recorder->folder.settings->stop
                         ? spool_now_ns(recorder->folder.settings) - recorder->folder.settings->epoch_ns
                         : UNKNOWN;
    recorder->failed = !drain_commit(drain, now_ns, recorder->error);
    recorder->last_commit_ns = monotonic_ns();
    return caught_up;
}

static void save_finished_work(struct recorder *recorder)
{
    save(recorder);
    drain_expect_flushes(&recorder->drain);
    for (int64_t until_ns = monotonic_ns() + FLUSH_WAIT_NS;
         !recorder->failed && !drain_has_flushed(&recorder->drain) && monotonic_ns() < until_ns;
         save(recorder))
        usleep(10000);
    save(recorder);
}

static void pass_on(struct recorder *recorder, const siginfo_t *signal)
{
    bool from_terminal = signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
    bool is_ending = signal->si_signo != SIGUSR1 && signal->si_signo != SIGUSR2;
    if (from_terminal && recorder->viewer)
        return;
    if (recorder->viewer && is_ending)
        kill(recorder->viewer, SIGTERM);
    if (!recorder->child) {
        recorder->impatient |= is_ending;
        return;
    }
    if (is_ending)
        save_finished_work(recorder);
    /* The terminal has signalled the program itself, unless that was kept away from it. */
    if (recorder->log)
        kill(-recorder->child, signal->si_signo);
    else if (!from_terminal)
        kill(recorder->child, signal->si_signo);
}

static void await_signal(struct recorder *recorder, int64_t wait_ns)
{
    siginfo_t signal;
    int number = sigtimedwait(&recorder->awaited, &signal, &(struct timespec){0, wait_ns});
    if (number > 0 && number != SIGCHLD)
        pass_on(recorder, &signal);
    if (recorder->child && waitpid(recorder->child, &recorder->wait_status, WNOHANG) > 0)
        recorder->child = 0;
    if (recorder->viewer && waitpid(recorder->viewer, NULL, WNOHANG) > 0) {
        recorder->viewer = 0;
        if (recorder->child)
            recorder->recording->say(
                "still recording, with the program's output in %s; Ctrl-C stops the program", recorder->log);
    }
}

static void follow_program(struct recorder *recorder)
{
    while (recorder->child)
        await_signal(recorder, save(recorder) ? READ_INTERVAL_NS : 0);
    int64_t notice_at_ns = monotonic_ns() + STRAGGLER_NOTICE_NS;
    for (;;) {
        bool caught_up = save(recorder);
        size_t running = recorder->drain.processes.count;
        if (recorder->failed || (caught_up && (!running || recorder->impatient)))
            return;
        if (caught_up && monotonic_ns() > notice_at_ns && !recorder->viewer) {
            recorder->recording->say("waiting for %zu traced process%s that the program left running; Ctrl-C "
                                     "ends the recording",
                                     running, running == 1 ? "" : "es");
            notice_at_ns = INT64_MAX;
        }
        await_signal(recorder, caught_up ? READ_INTERVAL_NS / 10 : 0);
    }
}

static void describe_recording(struct recorder *recorder)
{
    struct writer *writer = recorder->drain.writer;
    const struct spool_settings *settings = recorder->folder.settings;
    struct buffer text = {0};
    for (char *const *word = recorder->recording->command; *word; word++)
        buffer_append(&text, *word, strlen(*word) + 1);
    char *command = command_line_join(
        text.data, settings->keep_arguments ? text.size : command_line_shorten(text.data, text.size));
    writer_property(writer, 0, "command", command);
    free(command);
    buffer_clear(&text);
    buffer_printf(&text, "%" PRId64, settings->epoch_ns);
    writer_property(writer, 0, PROPERTY_EPOCH_NS, text.data);
    buffer_free(&text);
    writer_property(writer, 0, PROPERTY_SOURCE, "cutline");
    writer_property(writer, 0, "cutline_version", CUTLINE_VERSION);
    if (settings->trigger != TRIGGER_NONE || settings->delay_ns || settings->duration_ns)
        add_notice(recorder, NOTICE_PARTIAL, UNKNOWN,
                   "Only part of the run was recorded, as --capture-range, --delay or --duration asked.");
}

static void describe_ending(struct recorder *recorder, int status)
{
    char text[256];
    snprintf(text, sizeof text, "%d", status);
    writer_property(recorder->drain.writer, 0, "exit_status", text);
    int32_t process = recorder->drain.child_cut_short;
    if (WIFSIGNALED(recorder->wait_status)) {
        int signal = WTERMSIG(recorder->wait_status);
        snprintf(text, sizeof text,
                 "The program was ended by signal %d (%s), so its last GPU work may have no times.", signal,
                 strsignal(signal));
        add_notice(recorder, NOTICE_INCOMPLETE, process ? process : UNKNOWN, text);
    } else if (process) {
        add_notice(recorder, NOTICE_INCOMPLETE, process,
                   "The program left without its exit handlers (_exit or exec), so its last GPU work may "
                   "have no times.");
    }
    const struct spool_settings *settings = recorder->folder.settings;
    snprintf(text, sizeof text,
             "Some processes were not traced: they could not make a spool (%s). Choose another "
             "--spool-dir.",
             strerror(settings->unspooled_errno));
    if (settings->unspooled)
        writer_notice(recorder->drain.writer,
                      &(struct notice){NOTICE_INCOMPLETE, UNKNOWN, settings->unspooled, text});
}

static bool prepare(struct recorder *recorder)
{
    const struct recording *recording = recorder->recording;
    struct spool_settings settings = recording->settings;
    settings.epoch_ns = unix_ns();
    settings.boot_ns = settings.epoch_ns - spool_now_ns(&(struct spool_settings){0});
    recorder->stand_in = output_local_stand_in(recording->path);
    snprintf(settings.live_path, sizeof settings.live_path, "%s",
             recorder->stand_in ? recorder->stand_in : "");
    if (!spool_folder_create(&recorder->folder, recording->spool_parent, recording->path, &settings,
                             recorder->error))
        return false;
    const char *path = recorder->stand_in ? recorder->stand_in : recording->path;
    recorder->drain = (struct drain){.folder = &recorder->folder,
                                     .writer = writer_create(path, WRITER_LIVE, recorder->error),
                                     .trace_path = path};
    if (!recorder->drain.writer)
        return false;
    describe_recording(recorder);
    return counters_store_plan(&recording->counters, recorder->folder.path, recorder->drain.writer,
                               recorder->error) &&
           drain_commit(&recorder->drain, UNKNOWN, recorder->error);
}

/* Signals are taken in turn by the loop, never by a handler; the program gets the mask that we came with. */
static void hold_signals(struct recorder *recorder)
{
    static const int PASSED_ON[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigemptyset(&recorder->awaited);
    sigaddset(&recorder->awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        sigaddset(&recorder->awaited, PASSED_ON[i]);
    sigset_t held = recorder->awaited;
    sigaddset(&held, SIGXFSZ);
    sigaddset(&held, SIGPIPE);
    sigprocmask(SIG_BLOCK, &held, &recorder->original_mask);
}

static bool start(struct recorder *recorder, int *status)
{
    const struct recording *recording = recorder->recording;
    recorder->log = recording->live ? xasprintf("%s.log", recording->path) : NULL;
    recorder->child =
        launch_start(&(struct launch){recording->command, recorder->library, recorder->folder.path,
                                      recorder->log, &recorder->original_mask},
                     status, recorder->error);
    recorder->drain.say = recording->live ? NULL : recording->say;
    recorder->drain.child_pid = recorder->folder.settings->program_pid = recorder->child;
    if (recorder->child > 0 && recording->live) {
        char *command[] = {"/proc/self/exe", "view", "--", (char *)recorder->drain.trace_path, NULL};
        struct error error;
        int ignored;
        recorder->viewer = launch_start(
            &(struct launch){.command = command, .signal_mask = &recorder->original_mask}, &ignored, &error);
        if (recorder->viewer < 0)
            recorder->recording->say("%s", error.message);
        recorder->viewer = MAX(recorder->viewer, 0);
    }
    return recorder->child > 0;
}

static void discard(struct recorder *recorder)
{
    writer_abandon(recorder->drain.writer);
    if (recorder->stand_in)
        output_remove(recorder->stand_in);
    output_remove(recorder->recording->path);
    spool_folder_remove(&recorder->folder);
}

static bool conclude(struct recorder *recorder, struct recording_outcome *outcome)
{
    struct drain *drain = &recorder->drain;
    const char *path = recorder->recording->path;
    if (!recorder->failed) {
        drain_abandon_processes(drain);
        describe_ending(recorder, outcome->status);
        recorder->failed = !drain_commit(drain, UNKNOWN, recorder->error);
    }
    outcome->totals = drain->totals;
    outcome->has_trace = drain->totals.processes || drain->unopened || recorder->folder.settings->unspooled;
    if (recorder->failed) {
        writer_abandon(drain->writer);
    } else if (!outcome->has_trace) {
        discard(recorder);
        return true;
    }
    if (recorder->failed || !writer_finish(drain->writer, recorder->error))
        return error_set(recorder->error,
                         "%s. The rest of the recording is kept in %s: once there is room, any "
                         "cutline command on %s recovers it",
                         recorder->error->message, recorder->folder.path, path);
    bool moved = !recorder->stand_in || output_move(recorder->stand_in, path, recorder->error);
    spool_folder_remove(&recorder->folder);
    return moved;
}

static bool record(struct recorder *recorder, struct recording_outcome *outcome)
{
    bool started = prepare(recorder) && start(recorder, &outcome->status);
    if (!started)
        discard(recorder);
    output_settle(recorder->recording->path, started);
    if (!started)
        return false;
    follow_program(recorder);
    int ended = recorder->wait_status;
    outcome->status = WIFSIGNALED(ended) ? 128 + WTERMSIG(ended) : WEXITSTATUS(ended);
    bool concluded = conclude(recorder, outcome);
    if (recorder->viewer && !outcome->has_trace)
        kill(recorder->viewer, SIGTERM);
    while (recorder->viewer)
        await_signal(recorder, READ_INTERVAL_NS);
    if (recorder->log)
        recorder->recording->say("the program ended with status %d; its output is in %s", outcome->status,
                                 recorder->log);
    return concluded;
}

bool recorder_run(const struct recording *recording, struct recording_outcome *outcome, struct error *error)
{
    struct recorder recorder = {.recording = recording, .folder.lock = -1, .error = error};
    *outcome = (struct recording_outcome){.status = launch_check(recording->command[0], error)};
    if (outcome->status)
        return false;
    outcome->status = 1;
    bool recorded = (recorder.library = launch_find_library(error)) &&
                    output_claim(recording->path, recording->force, error);
    if (recorded) {
        hold_signals(&recorder);
        recorded = record(&recorder, outcome);
    }
    drain_free(&recorder.drain);
    spool_folder_close(&recorder.folder);
    free(recorder.library);
    free(recorder.stand_in);
    free(recorder.log);
    return recorded;
}
