/* The keys under which a trace keeps what NCCL says of a call, whichever profiler read it. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* The key for an entry of NCCL's NVTX payloads, or the entry's own name if it has none. */
static inline const char *nccl_key(const char *entry)
{
    static const char *const KEYS[][2] = {{"NCCL communicator ID", "communicator"},
                                          {"Parent NCCL communicator ID", "parent_communicator"},
                                          {"Message size [bytes]", "bytes"},
                                          {"Reduction operation", "reduction"},
                                          {"Root", "root"},
                                          {"Peer rank", "peer"},
                                          {"Rank", "rank"},
                                          {"No. of ranks", "rank_count"},
                                          {"CUDA device", "device"}};
    for (size_t i = 0; i < sizeof KEYS / sizeof KEYS[0]; i++)
        if (strcmp(entry, KEYS[i][0]) == 0)
            return KEYS[i][1];
    return entry;
}

/* Such a key's value is a 64-bit hash, kept as text: 0x and 16 hexadecimal digits. */
static inline bool nccl_key_is_hash(const char *key)
{
    return strcmp(key, "communicator") == 0 || strcmp(key, "parent_communicator") == 0;
}
