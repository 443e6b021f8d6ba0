/* Both ends of the spool in one process and one mapping, where ThreadSanitizer can see them. Writers race
 * through a spool too small for them while the reader, standing for a recorder, keeps dying before or
 * after its commits. Every record that was stored must be committed once, and in order.
 * usage: spool-stress EMPTY_FOLDER */
#include "collect/guest/chunks.h"
#include "collect/record/spool_file.h"

#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WRITERS = 6,
    RECORDS = 40000
};

static atomic_int writers_left = WRITERS;

struct ledger {
    int64_t next[WRITERS];
};

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s\n", what);
        exit(1);
    }
}

static void *write_records(void *number)
{
    static const char TEXT[] = "a text long enough to be cut at many different lengths by the writers";
    struct chunk_writer writer = {.content = CONTENT_THREAD};
    for (int64_t i = 0; i < RECORDS; i++) {
        struct spool_overhead fields = {i % 3 ? i : UNKNOWN, -i};
        while (!chunks_write(&writer, &(struct spool_entry){.type = RECORD_OVERHEAD,
                                                            .tid = (uintptr_t)number,
                                                            .key = i,
                                                            SPOOL_FIELDS(fields),
                                                            .text = TEXT,
                                                            .text_bytes = i % sizeof TEXT}))
            sched_yield();
    }
    writers_left--;
    return NULL;
}

static void check_record(void *context, const struct spool_record *record)
{
    struct spool_overhead fields = {7, 7};
    spool_unpack(record, &fields, sizeof fields);
    int64_t i = ((struct ledger *)context)->next[record->tid]++;
    require(record->key == i, "a record was lost, repeated or reordered");
    require(fields.category == (i % 3 ? i : 7) && fields.end_ns == -i &&
                strlen(spool_text(record)) == (size_t)i % 70,
            "a record changed");
}

/* A successor knows only what the file and the trace say. */
static void replace_reader(struct spool_file *reader, int64_t last_commit)
{
    struct spool_file *successor = spool_file_open(reader->path, last_commit);
    require(successor, "the spool cannot be opened again");
    memcpy(reader->read_bytes, successor->read_bytes, sizeof reader->read_bytes);
    spool_file_close(successor);
}

static void read_records(struct spool_file *reader)
{
    struct ledger committed = {0};
    chunk_list chunks = {0};
    int64_t commit = 0;
    for (int turn = 0, last = false; !last; turn++) {
        struct ledger read = committed;
        last = !writers_left;
        last &= spool_file_unread(reader, 1 + turn % 5, &chunks);
        vec_each (chunk, &chunks)
            spool_file_read(reader, chunk->index, check_record, &read);
        spool_file_offer(reader, commit + 1);
        if (turn % 7 == 3) {
            replace_reader(reader, commit);
            last = false;
            continue;
        }
        committed = read;
        commit++;
        if (turn % 7 == 5)
            replace_reader(reader, commit);
        else
            spool_file_release(reader);
    }
    for (int i = 0; i < WRITERS; i++)
        require(committed.next[i] == RECORDS, "the last records were lost");
    vec_free(&chunks);
}

int main(int argc, char **argv)
{
    static struct spool_settings settings = {.magic = SPOOL_MAGIC, .max_chunks = 2 * WRITERS};
    require(argc == 2 && chdir(argv[1]) == 0 && setenv(SPOOL_VARIABLE, ".", 1) == 0, "name a folder");
    chunks_settings = &settings;
    glob_t found;
    require(chunks_open() && glob("*" SPOOL_SUFFIX, 0, NULL, &found) == 0, "no spool was made");
    struct spool_file *reader = spool_file_open(found.gl_pathv[0], 0);
    require(reader && spool_file_has_writer(reader), "the spool does not show its writer");
    struct spool_header *own_mapping = reader->header;
    reader->header = chunks_header;
    pthread_t writers[WRITERS];
    for (uintptr_t i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_records, (void *)i);
    read_records(reader);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    reader->header = own_mapping;
    spool_file_close(reader);
    globfree(&found);
    return 0;
}
