/* Adds host samples to a scene, on its current thread. */
#pragma once

#include "base/string_list.h"
#include "db/host_samples.h"
#include "support/scene.h"

#include <string.h>

#define TORCH "/lib/python3.12/site-packages/torch/"
#define LOADER_WAIT                                                                                         \
    "select,/lib/python3.12/selectors.py,415 _get_data," TORCH "utils/data/dataloader.py,1 __next__," TORCH \
    "utils/data/dataloader.py,2 "

/* `stack` is Python frames, innermost first: "load,/app/data.py,7 main,/app/train.py,30". A sample is taken
 * each millisecond. */
static inline void sampled(struct scene *scene, int64_t start_ns, int64_t end_ns, enum host_state state,
                           const char *stack, int64_t gil_tid)
{
    string_list words = {0};
    host_frame_list frames = {0};
    strings_split(&words, stack, ", ");
    for (char **word = words.items; word && word < words.items + words.count; word += 3)
        vec_push(&frames, (struct frame){.language = "python",
                                         word[0],
                                         word[1],
                                         .line = strtol(word[2], NULL, 10),
                                         .offset = UNKNOWN});
    struct host_writer *host = host_writer_new(scene->writer);
    struct host_sample sample = {start_ns,
                                 end_ns,
                                 MAX((end_ns - start_ns) / MS, 1),
                                 state,
                                 host_add_stack(host, frames.items, frames.count),
                                 .gil_tid = gil_tid};
    host_add_sample(host, host_add_thread(host, scene->process, scene->thread, NULL), sample);
    host_writer_free(host);
    vec_free(&frames);
    strings_free(&words);
}
