#include "collect/guest/window.h"

#include "collect/guest/chunks.h"

#include <pthread.h>

atomic_bool window_open;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*follower)(bool open);
static int open_ranges;
static int64_t first_opened_ns;
static atomic_bool over;
static _Atomic int64_t next_change_ns;

void window_forget_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    follower = NULL;
}

/* GPU work is traced from before the first recorded call until after the last. */
static void set_open(bool open)
{
    if (open == window_open)
        return;
    if (!open)
        window_open = false;
    if (follower)
        follower(open);
    window_open = open;
}

static void update_locked(void)
{
    const struct spool_settings *settings = chunks_settings;
    int64_t now_ns = clock_now_ns(), from_ns = settings->epoch_ns + settings->delay_ns;
    bool delayed = settings->delay_ns && now_ns < from_ns;
    bool wanted = !delayed && (settings->trigger == TRIGGER_NONE || open_ranges > 0);
    if (wanted && !first_opened_ns)
        first_opened_ns = settings->trigger == TRIGGER_NONE ? from_ns : now_ns;
    int64_t until_ns =
        first_opened_ns && settings->duration_ns ? first_opened_ns + settings->duration_ns : INT64_MAX;
    if (settings->stop || now_ns >= until_ns || (first_opened_ns && !wanted && settings->trigger_once))
        over = true;
    set_open(wanted && !over);
    next_change_ns = over ? INT64_MAX : delayed ? from_ns : until_ns;
}

int64_t window_update(void)
{
    pthread_mutex_lock(&lock);
    update_locked();
    pthread_mutex_unlock(&lock);
    return next_change_ns;
}

void window_poll(void)
{
    int64_t due_ns = next_change_ns;
    if (!over && (chunks_settings->stop || (due_ns != INT64_MAX && clock_now_ns() >= due_ns)))
        window_update();
}

void window_enter_range(void)
{
    pthread_mutex_lock(&lock);
    open_ranges = chunks_settings->trigger == TRIGGER_NVTX ? open_ranges + 1 : 1;
    update_locked();
    pthread_mutex_unlock(&lock);
}

void window_leave_range(void)
{
    pthread_mutex_lock(&lock);
    open_ranges -= open_ranges > 0;
    update_locked();
    pthread_mutex_unlock(&lock);
}

bool window_is_over(void)
{
    return over;
}

void window_attach(void (*follow)(bool open))
{
    pthread_mutex_lock(&lock);
    update_locked();
    follower = follow;
    if (window_open)
        follow(true);
    pthread_mutex_unlock(&lock);
}
