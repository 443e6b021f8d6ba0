#include "import/kineto/joined.h"

#include "base/units.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define SEVERAL INT64_MAX

struct gpu_row {
    int64_t pid;
    int64_t owner; /* a pid, UNKNOWN or SEVERAL */
    bool is_since_call;
};

/* Consecutive calls of one process. */
struct call_run {
    int64_t pid, first_correlation, last_correlation;
    uint32_t end; /* how many calls the file has up to its last */
};

static void nominate(int64_t *owner, int64_t pid)
{
    *owner = *owner == UNKNOWN || *owner == pid ? pid : SEVERAL;
}

void joined_call(struct joined *joined, int64_t pid, int64_t correlation)
{
    bool is_same = joined->runs.count && pid == vec_last(&joined->runs)->pid;
    vec_each (number, &joined->rows_since_call) {
        struct gpu_row *row = &joined->rows.items[*number - 1];
        row->is_since_call = false;
        if (is_same)
            nominate(&row->owner, pid);
    }
    joined->rows_since_call.count = 0;
    if (!is_same && (*map_slot(&joined->callers, pid, 0))++)
        joined->is_interleaved = true;
    else if (!is_same)
        vec_push(&joined->runs, (struct call_run){.pid = pid, .first_correlation = MAX(correlation, 0)});
    vec_last(&joined->runs)->last_correlation = MAX(correlation, 0);
    vec_last(&joined->runs)->end = ++joined->calls;
}

struct joined_place joined_gpu_event(struct joined *joined, int64_t pid, int64_t device)
{
    int64_t *number = map_slot(&joined->row_numbers, pid, device);
    struct gpu_row *row = vec_at_slot(&joined->rows, number, (struct gpu_row){.pid = pid, .owner = UNKNOWN});
    if (!row->is_since_call)
        vec_push(&joined->rows_since_call, (int32_t)*number);
    row->is_since_call = true;
    return (struct joined_place){(int32_t)*number, joined->calls};
}

/* Only a label with one number in it, as "[TP01] " or "rank3:", states a rank. */
static int64_t rank_in(const char *label, size_t size)
{
    size_t first = strcspn(label, DIGITS), end = first + strspn(label + first, DIGITS);
    const char *word = strcasestr(label, "rank");
    bool is_rank = (word && word < label + first) || strncmp(label, "[TP", 3) == 0;
    return is_rank && end < size && end - first < 9 && end + strcspn(label + end, DIGITS) >= size
               ? strtol(label + first, NULL, 10)
               : UNKNOWN;
}

struct labelled_pid joined_parse_pid(const struct pool *texts, int64_t pid)
{
    const char *text = pid >= KINETO_NAMED_ID ? pool_get(texts, (int32_t)(pid - KINETO_NAMED_ID)) : NULL;
    if (!text)
        return (struct labelled_pid){"", 0, pid, UNKNOWN};
    size_t size = strlen(text);
    while (size && isdigit((unsigned char)text[size - 1]))
        size--;
    if (size > 1 && text[size - 1] == '-' && text[size - 2] == ' ')
        size--;
    int64_t number;
    return (struct labelled_pid){text, size, units_parse_integer(text + size, &number) ? number : UNKNOWN,
                                 rank_in(text, size)};
}

/* A row belongs to the one caller with its label. Failing that, if the files were laid end to end, it
 * belongs to the caller among whose calls it lies. */
void joined_resolve(struct joined *joined, const struct pool *texts)
{
    struct bytemap labels = {0};
    vec_each (run, &joined->runs) {
        struct labelled_pid pid = joined_parse_pid(texts, run->pid);
        int64_t *owner = bytemap_slot(&labels, pid.label, pid.label_size);
        *owner = *owner ? SEVERAL : run->pid;
    }
    vec_each (row, &joined->rows) {
        struct labelled_pid pid = joined_parse_pid(texts, row->pid);
        const int64_t *owner = bytemap_find(&labels, pid.label, pid.label_size);
        if (pid.label_size && owner && *owner != SEVERAL)
            row->owner = *owner;
        else if (joined->is_interleaved)
            row->owner = UNKNOWN;
    }
    bytemap_free(&labels);
}

int64_t joined_owner(const struct joined *joined, struct joined_place place, int64_t correlation)
{
    int64_t owner = joined->rows.items[place.row - 1].owner;
    if ((owner != UNKNOWN && owner != SEVERAL) || joined->is_interleaved || !joined->runs.count)
        return owner;
    /* Each process calls its GPU 0, or the row lies only between one process's calls and the next's. */
    const struct call_run *run = joined->runs.items;
    while (run->end < place.calls_before)
        run++;
    if (run->end > place.calls_before || run == vec_last(&joined->runs))
        return run->pid;
    bool is_earlier = correlation >= run->first_correlation && correlation <= run->last_correlation;
    bool is_later = correlation >= run[1].first_correlation && correlation <= run[1].last_correlation;
    if (is_earlier != is_later)
        return run[is_later].pid;
    return correlation == run->last_correlation && correlation != run[1].first_correlation ? run->pid
                                                                                           : UNKNOWN;
}

void joined_free(struct joined *joined)
{
    map_free(&joined->row_numbers);
    map_free(&joined->callers);
    vec_free(&joined->rows);
    vec_free(&joined->runs);
    vec_free(&joined->rows_since_call);
}
