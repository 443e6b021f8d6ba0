#include "collect/record/recorder.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/command_line.h"
#include "base/progress.h"
#include "collect/record/descendants.h"
#include "collect/record/launch.h"
#include "collect/record/output.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLISECOND_NS INT64_C(1000000)
#define READ_INTERVAL_NS (100 * MILLISECOND_NS)
#define QUIET_COMMIT_INTERVAL_NS (500 * MILLISECOND_NS) /* moves the end of a trace whose program hangs */
#define FLUSH_WAIT_NS (500 * MILLISECOND_NS)
#define CHECKPOINT_INTERVAL_NS (1000 * MILLISECOND_NS) /* bounds what is only in the log */
#define DEFAULT_WAIT_NS (10000 * MILLISECOND_NS)
#define WAITING_NOTICE_NS (1000 * MILLISECOND_NS)

struct recorder {
    const struct recording *recording;
    char *library, *log;
    struct output output;
    struct spool_folder folder;
    struct drain drain; /* it has no writer until the draft is in place */
    bool failed;        /* the trace cannot be written; the spool is left for recovery */
    struct error *error;

    sigset_t awaited, original_mask;
    pid_t child, viewer; /* 0 once they have ended */
    bool viewer_started;
    int wait_status;
    pid_list strangers;      /* our children that are not the program's */
    struct descendants left; /* those that were still running at the end */
    bool interrupted;        /* asked to end while the program ran */
    bool impatient;          /* asked not to wait for the processes that the program left behind */
    int64_t last_commit_ns, last_checkpoint_ns;
};

static void start_viewer(struct recorder *recorder)
{
    char *command[] = {"/proc/self/exe", "view", "--", (char *)recorder->output.live_path, NULL};
    struct error error;
    int ignored;
    pid_t viewer = launch_start(&(struct launch){.command = command, .signal_mask = &recorder->original_mask},
                                &ignored, &error);
    if (viewer < 0)
        recorder->recording->say("%s", error.message);
    else
        vec_push(&recorder->strangers, viewer);
    recorder->viewer = MAX(viewer, 0);
    recorder->viewer_started = true;
}

/* The commit starts the log, without which a reader takes the file for one that will not change. */
static bool place_draft(struct recorder *recorder)
{
    return output_place(&recorder->output, recorder->folder.draft, recorder->error) &&
           (recorder->drain.writer = writer_resume(recorder->output.live_path, recorder->error)) &&
           writer_commit(recorder->drain.writer, recorder->error);
}

static bool has_trace(const struct recorder *recorder)
{
    const struct drain *drain = &recorder->drain;
    return drain->totals.processes || drain->processes.count || spool_folder_has_processes(&recorder->folder);
}

/* Returns whether the spool has been read to its end. */
static bool save(struct recorder *recorder)
{
    struct drain *drain = &recorder->drain;
    if (!drain->writer && !recorder->failed && has_trace(recorder))
        recorder->failed = !place_draft(recorder);
    if (recorder->failed || !drain->writer)
        return true;
    if (recorder->recording->live && !recorder->viewer_started)
        start_viewer(recorder);
    bool caught_up = drain_read(drain);
    if (!drain->has_news && monotonic_ns() - recorder->last_commit_ns < QUIET_COMMIT_INTERVAL_NS)
        return caught_up;
    int64_t now_ns = caught_up && drain->processes.count && !recorder->folder.settings->stop
                         ? spool_now_ns(recorder->folder.settings) - recorder->folder.settings->epoch_ns
                         : UNKNOWN;
    recorder->failed = !drain_commit(drain, now_ns, recorder->error);
    recorder->last_commit_ns = monotonic_ns();
    if (recorder->last_commit_ns - recorder->last_checkpoint_ns > CHECKPOINT_INTERVAL_NS) {
        recorder->failed = !writer_checkpoint(drain->writer, recorder->error);
        recorder->last_checkpoint_ns = recorder->last_commit_ns;
    }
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
    recorder->interrupted |= is_ending;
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
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == recorder->child) {
            recorder->child = 0;
            recorder->wait_status = status;
        } else if (ended == recorder->viewer) {
            recorder->viewer = 0;
            if (recorder->child)
                recorder->recording->say(
                    "still recording, with the program's output in %s; Ctrl-C stops the program",
                    recorder->log);
        }
    }
}

/* A descendant that has not used CUDA may be about to, or may be a daemon that never ends. So it gets a
 * limited time, unless it is all that there is to record and has not made itself a daemon. */
static bool awaits_untraced(const struct recorder *recorder, int64_t waited_ns)
{
    if (!recorder->left.pid || recorder->interrupted || recorder->folder.settings->stop)
        return false;
    if (recorder->recording->wait_ns != UNKNOWN)
        return waited_ns < recorder->recording->wait_ns;
    return waited_ns < DEFAULT_WAIT_NS || (!has_trace(recorder) && recorder->left.in_our_session);
}

static void say_waiting(const struct recorder *recorder)
{
    size_t traced = recorder->drain.processes.count;
    if (traced)
        recorder->recording->say(
            "waiting for %zu traced process%s that the program left running; Ctrl-C ends the recording",
            traced, traced == 1 ? "" : "es");
    else
        recorder->recording->say("waiting to see whether %s (pid %d), which the program left running, uses "
                                 "CUDA; Ctrl-C or --wait 0 ends the recording",
                                 recorder->left.name, (int)recorder->left.pid);
}

static void follow_descendants(struct recorder *recorder)
{
    int64_t last_traced_ns = monotonic_ns(), notice_at_ns = last_traced_ns + WAITING_NOTICE_NS;
    for (;;) {
        /* Asked first, so that no spool file can appear after the last look for one. */
        recorder->left = descendants_find(&recorder->strangers);
        int64_t finished = recorder->drain.totals.processes;
        bool caught_up = save(recorder), has_traced = recorder->drain.processes.count > 0;
        int64_t now_ns = monotonic_ns();
        if (has_traced || recorder->drain.totals.processes > finished)
            last_traced_ns = now_ns;
        bool waits =
            !recorder->impatient && (has_traced || awaits_untraced(recorder, now_ns - last_traced_ns));
        if (recorder->failed || (caught_up && !waits))
            return;
        if (caught_up && now_ns > notice_at_ns && !recorder->viewer) {
            say_waiting(recorder);
            notice_at_ns = INT64_MAX;
        }
        await_signal(recorder, caught_up ? READ_INTERVAL_NS : 0);
    }
}

/* Then a later command on the trace takes in whatever they go on to do. */
static bool leaves_spool_to_descendants(const struct recorder *recorder)
{
    return recorder->left.pid && !recorder->impatient && !recorder->interrupted &&
           !recorder->folder.settings->stop;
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
    buffer_free(&text);
    writer_number(writer, 0, PROPERTY_EPOCH_NS, settings->epoch_ns);
    writer_property(writer, 0, PROPERTY_SOURCE, "cutline");
    writer_property(writer, 0, PROPERTY_SPOOL, recorder->folder.path);
    writer_property(writer, 0, "cutline_version", CUTLINE_VERSION);
    if (settings->trigger != TRIGGER_NONE || settings->delay_ns || settings->duration_ns)
        drain_notice(&recorder->drain, NOTICE_PARTIAL, UNKNOWN,
                     "Only part of the run was recorded, as --capture-range, --delay or --duration asked.");
}

static void describe_ending(struct recorder *recorder, int status)
{
    struct drain *drain = &recorder->drain;
    writer_number(drain->writer, 0, "exit_status", status);
    if (WIFSIGNALED(recorder->wait_status))
        drain_notice(drain, NOTICE_INCOMPLETE, UNKNOWN, "The program was ended by signal %d (%s).",
                     WTERMSIG(recorder->wait_status), strsignal(WTERMSIG(recorder->wait_status)));
    if (recorder->left.pid && !recorder->folder.settings->stop)
        drain_notice(drain, NOTICE_OTHER, UNKNOWN, "%s (pid %d) was still running when recording ended. %s",
                     recorder->left.name, (int)recorder->left.pid,
                     leaves_spool_to_descendants(recorder)
                         ? "Should it use CUDA, the next cutline command on the original file takes that in."
                         : "What it did afterwards is missing.");
}

static bool prepare(struct recorder *recorder)
{
    const struct recording *recording = recorder->recording;
    struct spool_settings settings = recording->settings;
    settings.epoch_ns = clock_ns(CLOCK_REALTIME);
    settings.boot_ns = settings.epoch_ns - clock_ns(CLOCK_BOOTTIME);
    const struct output *output = &recorder->output;
    snprintf(settings.live_path, sizeof settings.live_path, "%s", output->stand_in ? output->stand_in : "");
    recover_sweep(recording->spool_parent, recording->say);
    if (!spool_folder_create(&recorder->folder, recording->spool_parent, recording->path, &settings,
                             recorder->error))
        return false;
    struct drain *drain = &recorder->drain;
    *drain = (struct drain){.folder = &recorder->folder,
                            .writer = writer_create(recorder->folder.draft, WRITER_LIVE, recorder->error),
                            .trace_path = output->live_path};
    if (!drain->writer)
        return false;
    describe_recording(recorder);
    bool drafted =
        counters_store_plan(&recording->counters, recorder->folder.path, drain->writer, recorder->error) &&
        drain_commit(drain, UNKNOWN, recorder->error) && writer_checkpoint(drain->writer, recorder->error);
    writer_abandon(drain->writer);
    drain->writer = NULL;
    return drafted && (output->has_earlier_file || place_draft(recorder));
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
    recorder->strangers = descendants_adopt();
    int lent = spool_folder_lend(&recorder->folder);
    recorder->child =
        launch_start(&(struct launch){recording->command, recorder->library, recorder->folder.path,
                                      recorder->log, &recorder->original_mask},
                     status, recorder->error);
    close(lent);
    recorder->drain.say = recording->live ? NULL : recording->say;
    recorder->folder.settings->program_pid = recorder->child;
    if (recorder->child > 0 && recording->live && !recorder->drain.writer)
        recording->say("the viewer opens, and %s is replaced, once the program uses CUDA", recording->path);
    return recorder->child > 0;
}

static void discard(struct recorder *recorder)
{
    writer_abandon(recorder->drain.writer);
    output_discard(&recorder->output);
    spool_folder_remove(&recorder->folder);
}

/* The file has lost its name but is still open. The log's name may be another recording's by now, so only a
 * copy is finished. */
static bool finish_copy(struct writer *writer, const char *path, struct error *error)
{
    bool copied = writer_copy(writer, path, error);
    writer_abandon(writer);
    return copied && (writer = writer_resume(path, error)) && writer_finish(writer, error);
}

static bool finish(struct recorder *recorder, struct recording_outcome *outcome)
{
    struct output *output = &recorder->output;
    struct spool_settings *settings = recorder->folder.settings;
    struct writer *writer = recorder->drain.writer;
    const char *rescued = outcome->rescued_path = output_rescue_path(output);
    if (rescued)
        recorder->recording->say(
            "%s was removed or replaced while it was being recorded, so the trace goes to %s", output->path,
            rescued);
    if (!(rescued && !output->stand_in ? finish_copy(writer, rescued, recorder->error)
                                       : writer_finish(writer, recorder->error)))
        return false;
    recorder->failed =
        output->stand_in && !output_move(output->stand_in, rescued ? rescued : output->path, recorder->error);
    if (leaves_spool_to_descendants(recorder) && !recorder->failed) {
        settings->program_pid = recorder->left.pid;
        *settings->live_path = '\0';
        if (rescued)
            spool_folder_link(&recorder->folder, rescued);
    } else {
        spool_folder_remove(&recorder->folder);
    }
    return true;
}

static bool conclude(struct recorder *recorder, struct recording_outcome *outcome)
{
    struct drain *drain = &recorder->drain;
    outcome->has_trace = has_trace(recorder) && (drain->writer || recorder->failed);
    if (!outcome->has_trace) {
        if (recorder->left.pid)
            recorder->recording->say(
                "%s (pid %d) runs on unrecorded; if it uses CUDA later, record with a longer --wait",
                recorder->left.name, (int)recorder->left.pid);
        discard(recorder);
        return true;
    }
    if (!recorder->failed) {
        drain_abandon_processes(drain);
        describe_ending(recorder, outcome->status);
        recorder->failed = !drain_commit(drain, UNKNOWN, recorder->error);
    }
    outcome->totals = drain->totals;
    if (recorder->failed)
        writer_abandon(drain->writer);
    if (recorder->failed || !finish(recorder, outcome))
        return error_set(recorder->error,
                         "%s. The rest of the recording is kept in %s: once there is room, any "
                         "cutline command on %s recovers it",
                         recorder->error->message, recorder->folder.path, recorder->output.path);
    return !recorder->failed;
}

static bool record(struct recorder *recorder, struct recording_outcome *outcome)
{
    if (!prepare(recorder) || !start(recorder, &outcome->status)) {
        discard(recorder);
        return false;
    }
    while (recorder->child)
        await_signal(recorder, save(recorder) ? READ_INTERVAL_NS : 0);
    follow_descendants(recorder);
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
    struct recorder recorder = {.recording = recording, .folder.lock = -1, .output.lock = -1, .error = error};
    *outcome = (struct recording_outcome){.status = 1};
    hold_signals(&recorder);
    bool takes_path = recording->force || access(recording->path, F_OK) != 0;
    bool recorded = (recorder.library = launch_find_library(error)) &&
                    (!takes_path || recover_before_replacing(recording->path, error)) &&
                    output_claim(&recorder.output, recording->path, recording->force, error) &&
                    record(&recorder, outcome);
    output_close(&recorder.output);
    vec_free(&recorder.strangers);
    drain_free(&recorder.drain);
    spool_folder_close(&recorder.folder);
    free(recorder.library);
    free(recorder.log);
    return recorded;
}
