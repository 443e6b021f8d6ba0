#include "export/nsys_tables.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/units.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#define ON_GPU                                                                            \
    "start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, streamId INTEGER, " \
    "correlationId INTEGER, globalPid INTEGER, cutlineArgs INTEGER, "
#define ENUMERATION "id INTEGER PRIMARY KEY, name TEXT, label TEXT"

/* The last columns of some are never filled, but Nsight Systems' reports select them. */
static const struct {
    const char *name, *columns;
} schema[NSYS_TABLE_COUNT] = {
    [NSYS_STRINGS] = {"StringIds", "id INTEGER PRIMARY KEY, value TEXT"},
    [NSYS_METADATA] = {"META_DATA_EXPORT", "name TEXT, value TEXT"},
    [NSYS_START_TIME] = {"TARGET_INFO_SESSION_START_TIME",
                         "utcEpochNs INTEGER, utcTime TEXT, localTime TEXT"},
    [NSYS_ANALYSIS] = {"ANALYSIS_DETAILS",
                       "globalVid INTEGER, duration INTEGER, startTime INTEGER, stopTime INTEGER"},
    [NSYS_PROCESSES] = {"PROCESSES", "globalPid INTEGER, pid INTEGER, name TEXT"},
    [NSYS_THREADS] = {"ThreadNames", "nameId INTEGER, globalTid INTEGER, priority INTEGER"},
    [NSYS_GPUS] = {"TARGET_INFO_GPU",
                   "id INTEGER, cuDevice INTEGER, name TEXT, totalMemory INTEGER, smCount INTEGER, "
                   "computeMajor INTEGER, computeMinor INTEGER, asyncEngines INTEGER, maxWarpsPerSm INTEGER, "
                   "maxBlocksPerSm INTEGER, maxRegistersPerSm INTEGER, maxShmemPerSm INTEGER, vmId INTEGER"},
    [NSYS_STREAMS] =
        {"TARGET_INFO_CUDA_STREAM",
         "streamId INTEGER, processId INTEGER, contextId INTEGER, priority INTEGER, flag INTEGER"},
    [NSYS_COPY_KINDS] = {"ENUM_CUDA_MEMCPY_OPER", ENUMERATION},
    [NSYS_MEMORY_KINDS] = {"ENUM_CUDA_MEM_KIND", ENUMERATION},
    [NSYS_CALLS] =
        {"CUPTI_ACTIVITY_KIND_RUNTIME",
         "start INTEGER, end INTEGER, eventClass INTEGER, globalTid INTEGER, correlationId INTEGER, "
         "nameId INTEGER, returnValue INTEGER, cutlineArgs INTEGER, callchainId INTEGER"},
    [NSYS_KERNELS] = {"CUPTI_ACTIVITY_KIND_KERNEL",
                      ON_GPU "demangledName INTEGER, shortName INTEGER, registersPerThread INTEGER, "
                             "gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER, blockY INTEGER, "
                             "blockZ INTEGER, staticSharedMemory INTEGER, dynamicSharedMemory INTEGER, "
                             "localMemoryPerThread INTEGER, graphNodeId INTEGER, graphId INTEGER, "
                             "sharedMemoryExecuted INTEGER, greenContextId INTEGER"},
    [NSYS_COPIES] = {"CUPTI_ACTIVITY_KIND_MEMCPY",
                     ON_GPU "bytes INTEGER, copyKind INTEGER, srcKind INTEGER, dstKind INTEGER, "
                            "srcDeviceId INTEGER, dstDeviceId INTEGER, migrationCause INTEGER, "
                            "graphNodeId INTEGER, greenContextId INTEGER"},
    [NSYS_MEMSETS] = {"CUPTI_ACTIVITY_KIND_MEMSET",
                      ON_GPU "bytes INTEGER, value INTEGER, memKind INTEGER, graphNodeId INTEGER, "
                             "greenContextId INTEGER"},
    [NSYS_GRAPHS] = {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                     ON_GPU "graphId INTEGER, graphExecId INTEGER, greenContextId INTEGER"},
    [NSYS_OVERHEADS] =
        {"CUPTI_ACTIVITY_KIND_OVERHEAD",
         "start INTEGER, end INTEGER, globalTid INTEGER, correlationId INTEGER, nameId INTEGER, "
         "overheadType INTEGER"},
    [NSYS_RANGES] = {"NVTX_EVENTS",
                     "start INTEGER, end INTEGER, eventType INTEGER, globalTid INTEGER, domainId INTEGER, "
                     "text TEXT, jsonTextId INTEGER, textId INTEGER, endGlobalTid INTEGER, rangeId INTEGER, "
                     "category INTEGER, color INTEGER"},
    [NSYS_NOTICES] = {"CUTLINE_NOTICES", "kind TEXT, count INTEGER, text TEXT"}};

struct nsys_tables {
    sqlite3 *db;
    sqlite3_stmt *inserts[NSYS_TABLE_COUNT];
    struct error failure;
    bool failed;
};

static bool check(struct nsys_tables *tables, int result, int wanted)
{
    if (result != wanted && !tables->failed) {
        int system = 0;
        if (sqlite3_errcode(tables->db) == SQLITE_IOERR)
            sqlite3_file_control(tables->db, "main", SQLITE_FCNTL_LAST_ERRNO, &system);
        error_format(&tables->failure, "%s", system ? strerror(system) : sqlite3_errmsg(tables->db));
        tables->failed = true;
    }
    return !tables->failed;
}

static bool execute(struct nsys_tables *tables, const char *sql)
{
    return !tables->failed && check(tables, sqlite3_exec(tables->db, sql, NULL, NULL, NULL), SQLITE_OK);
}

struct nsys_tables *nsys_tables_create(const char *path, struct error *error)
{
    struct nsys_tables *tables = xcalloc(1, sizeof *tables);
    check(tables,
          sqlite3_open_v2(path, &tables->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                          NULL),
          SQLITE_OK);
    if (execute(tables, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"))
        return tables;
    nsys_tables_close(tables, error);
    return NULL;
}

/* As in a real export, a table appears with its first row: the reports take its absence for "no data". */
static bool make_table(struct nsys_tables *tables, enum nsys_table table)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE %s (%s)", schema[table].name, schema[table].columns);
    if (execute(tables, sql.data)) {
        buffer_clear(&sql);
        buffer_printf(&sql, "INSERT INTO %s VALUES (?", schema[table].name);
        for (const char *letter = schema[table].columns; *letter; letter++)
            buffer_puts(&sql, *letter == ',' ? ", ?" : "");
        buffer_puts(&sql, ")");
        check(tables, sqlite3_prepare_v2(tables->db, sql.data, -1, &tables->inserts[table], NULL), SQLITE_OK);
    }
    buffer_free(&sql);
    return !tables->failed;
}

void nsys_tables_insert(struct nsys_tables *tables, enum nsys_table table, const struct nsys_value *values,
                        size_t count)
{
    if (tables->failed || (!tables->inserts[table] && !make_table(tables, table)))
        return;
    sqlite3_stmt *insert = tables->inserts[table];
    for (size_t i = 0; i < count; i++) {
        if (values[i].text)
            sqlite3_bind_text(insert, (int)i + 1, values[i].text, -1, SQLITE_STATIC);
        else if (values[i].integer != UNKNOWN)
            sqlite3_bind_int64(insert, (int)i + 1, values[i].integer);
    }
    check(tables, sqlite3_step(insert), SQLITE_DONE);
    sqlite3_reset(insert);
    sqlite3_clear_bindings(insert);
}

bool nsys_tables_failed(const struct nsys_tables *tables)
{
    return tables->failed;
}

bool nsys_tables_close(struct nsys_tables *tables, struct error *error)
{
    /* This table is what marks the format, so even an empty trace has it. */
    if (!tables->inserts[NSYS_STRINGS])
        make_table(tables, NSYS_STRINGS);
    for (int table = 0; table < NSYS_TABLE_COUNT; table++)
        sqlite3_finalize(tables->inserts[table]);
    bool done = execute(tables, "COMMIT") || error_set(error, "%s", tables->failure.message);
    sqlite3_close(tables->db);
    free(tables);
    return done;
}
