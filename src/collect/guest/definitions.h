/* The records that stay in the spool for as long as the process lives: texts, streams, devices, notices
 * and properties. Any thread may call. */
#pragma once

#include "collect/common/spool.h"

/* Spares its owner the lock and the hashing for texts that keep their address. Zeroed means empty. */
struct text_cache {
    struct {
        const char *address;
        uint32_t id;
    } slots[256];
};

/* Equal texts get the same id; 0 if the spool is full. */
uint32_t definitions_text(const char *text);
uint32_t definitions_cached_text(struct text_cache *cache, const char *text);

void definitions_write(const struct spool_entry *entry);
void definitions_property(const char *key, const char *value);
void definitions_notice(enum notice_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The process's name, command line, host, rank and the CUDA variables that change behaviour. */
void definitions_describe_process(void);
void definitions_describe_environment(void);
void definitions_forget_after_fork(void);
