/* Backtraces (`nsys profile --cudabacktrace`) become the stacks of their calls. */
#include "base/text.h"
#include "import/common/bounds.h"
#include "import/nsys/nsys.h"

typedef VEC(struct frame) frame_list;

static const char *string_in(struct cupti_source *source, sqlite3_stmt *query, int column)
{
    const char *text = foreign_string(&source->foreign, foreign_integer(query, column));
    return text && *text ? pool_text(&source->texts, text) : NULL;
}

struct frame nsys_read_frame(struct cupti_source *source, sqlite3_stmt *query)
{
    struct frame frame = {.language = "native", .line = UNKNOWN, .offset = UNKNOWN};
    frame.function = string_in(source, query, 2);
    frame.module = string_in(source, query, 3);
    char address[24];
    snprintf(address, sizeof address, "0x%llx", (unsigned long long)foreign_integer(query, 4));
    if (!frame.function && foreign_integer(query, 4) != UNKNOWN)
        frame.function = pool_text(&source->texts, address);
    if (frame.module && text_ends_with(frame.module, ".py")) {
        frame.language = "python";
        frame.file = frame.module;
        frame.module = NULL;
    }
    return frame;
}

static void store_chain(struct nsys *nsys, struct map *stacks, int64_t chain, frame_list *frames)
{
    if (frames->count)
        *map_slot(stacks, chain, 0) = writer_stack(nsys->source.writer, frames->items, frames->count);
    frames->count = 0;
}

static void read_chains(struct nsys *nsys, struct map *stacks)
{
    struct foreign *foreign = &nsys->source.foreign;
    sqlite3_stmt *query = foreign_select(foreign, "CUDA_CALLCHAINS", NSYS_FRAME_COLUMNS, "ORDER BY c1, c2");
    frame_list frames = {0};
    int64_t chain = UNKNOWN;
    while (foreign_step(foreign, &query)) {
        if (foreign_integer(query, 0) != chain) {
            store_chain(nsys, stacks, chain, &frames);
            chain = foreign_integer(query, 0);
            job_report(nsys->source.job, "reading the backtraces of", 0, 0);
        }
        if (frames.count < MAX_IMPORTED_FRAMES)
            vec_push(&frames, nsys_read_frame(&nsys->source, query));
    }
    store_chain(nsys, stacks, chain, &frames);
    vec_free(&frames);
}

void nsys_read_stacks(struct nsys *nsys)
{
    struct foreign *foreign = &nsys->source.foreign;
    struct map stacks = {0};
    read_chains(nsys, &stacks);
    sqlite3_stmt *query = NULL;
    if (stacks.count)
        query = foreign_select(foreign, CUPTI_TABLE("RUNTIME"), "callchainId,globalTid,correlationId",
                               "WHERE c1 BETWEEN 0 AND 1e18 ORDER BY c1");
    /* 2022.2 counts the chains from 0 in one table and from 1 in the other. */
    int64_t shift = 0;
    while (foreign_step(foreign, &query)) {
        int64_t chain = foreign_integer(query, 0);
        if (chain == 0 && !map_find(&stacks, 0, 0))
            shift = 1;
        const int64_t *stack = map_find(&stacks, chain + shift, 0);
        int32_t process = nsys_process(&nsys->source, foreign_integer(query, 1));
        struct call_links links = NO_LINKS;
        links.stack = stack ? *stack : UNKNOWN;
        if (stack)
            link_table_add(builder_links(nsys->source.builder), process, cupti_id(foreign_integer(query, 2)),
                           links);
    }
    map_free(&stacks);
}
