/* Nsight Systems' SQLite export: what the files of its importer share. Tables and columns are probed,
 * never assumed from the version, which is the exporter's and not the recorder's. */
#pragma once

#include "base/vec.h"
#include "import/common/arg_list.h"
#include "import/common/cupti_tables.h"

/* A graph node's creation, seen on a thread at a moment. */
struct node_birth {
    int64_t global_tid, time_ns, node;
};

/* A field of an NVTX payload's layout; or a value of an enumeration, whose type is UNKNOWN. */
struct payload_entry {
    int64_t domain, schema, type, offset_or_value;
    const char *name;
};

struct nsys {
    struct cupti_source source;
    int64_t skipped_api_rows;
    VEC(struct node_birth) births; /* by thread and time */
    struct map nodes;              /* process, node -> the node it was cloned from, or UNKNOWN */
    VEC(struct payload_entry) payload_entries;
};

/* A global id packs machine << 48 | pid << 24 | tid. */
#define NSYS_ID_BITS 24
#define NSYS_ID_MASK 0xffffff

int32_t nsys_process(struct cupti_source *source, int64_t global_id);
/* The same, but 0 for a process that no event has named. */
int32_t nsys_known_process(const struct nsys *nsys, int64_t global_id);

/* A frame, from these columns of any table of call chains. Its text lasts as long as the source. */
#define NSYS_FRAME_COLUMNS "id,stackDepth,symbol,module,originalIP"
struct frame nsys_read_frame(struct cupti_source *source, sqlite3_stmt *query);

/* Before the calls: */
void nsys_read_stacks(struct nsys *nsys);
void nsys_read_graph_nodes(struct nsys *nsys);
/* Ties a call to the graph node that it made, if any. */
void nsys_link_graph_node(struct nsys *nsys, const struct span *call, int64_t global_tid,
                          struct call_detail *detail);
/* After them: */
void nsys_read_payload_layouts(struct nsys *nsys);
void nsys_add_payload(struct nsys *nsys, const char *blob, size_t size, struct arg_list *args);
void nsys_read_ranges(struct nsys *nsys);
void nsys_read_host_samples(struct nsys *nsys);
/* Names the processes, threads, streams and GPUs that the events used, and nothing else. */
void nsys_describe(struct nsys *nsys);
