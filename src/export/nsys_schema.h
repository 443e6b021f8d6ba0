/* The tables of a Nsight Systems export that we write. cutlineArgs and CUTLINE_NOTICES are our own. */
#pragma once

struct nsys_table {
    const char *name, *columns;
};

#define GPU_COLUMNS                                                                       \
    "start INTEGER, end INTEGER, deviceId INTEGER, contextId INTEGER, streamId INTEGER, " \
    "correlationId INTEGER, globalPid INTEGER, cutlineArgs INTEGER, "
#define ENUMERATION "id INTEGER PRIMARY KEY, name TEXT, label TEXT"

/* The last columns of some are never filled, but Nsight Systems' reports select them. */
static const struct nsys_table NSYS_STRINGS = {"StringIds", "id INTEGER PRIMARY KEY, value TEXT"};
static const struct nsys_table NSYS_METADATA = {"META_DATA_EXPORT", "name TEXT, value TEXT"};
static const struct nsys_table NSYS_START_TIME = {"TARGET_INFO_SESSION_START_TIME",
                                                  "utcEpochNs INTEGER, utcTime TEXT, localTime TEXT"};
static const struct nsys_table NSYS_ANALYSIS = {
    "ANALYSIS_DETAILS", "globalVid INTEGER, duration INTEGER, startTime INTEGER, stopTime INTEGER"};
static const struct nsys_table NSYS_RANKS = {"MPI_RANKS", "globalTid INTEGER, rank INTEGER"};
static const struct nsys_table NSYS_PROCESSES = {"PROCESSES", "globalPid INTEGER, pid INTEGER, name TEXT"};
static const struct nsys_table NSYS_THREADS = {"ThreadNames",
                                               "nameId INTEGER, globalTid INTEGER, priority INTEGER"};
static const struct nsys_table NSYS_GPUS = {
    "TARGET_INFO_GPU",
    "id INTEGER, cuDevice INTEGER, name TEXT, totalMemory INTEGER, smCount INTEGER, "
    "computeMajor INTEGER, computeMinor INTEGER, asyncEngines INTEGER, maxWarpsPerSm INTEGER, "
    "maxBlocksPerSm INTEGER, maxRegistersPerSm INTEGER, maxShmemPerSm INTEGER, vmId INTEGER"};
static const struct nsys_table NSYS_STREAMS = {
    "TARGET_INFO_CUDA_STREAM",
    "streamId INTEGER, processId INTEGER, contextId INTEGER, priority INTEGER, flag INTEGER"};
static const struct nsys_table NSYS_COPY_KINDS = {"ENUM_CUDA_MEMCPY_OPER", ENUMERATION};
static const struct nsys_table NSYS_MEMORY_KINDS = {"ENUM_CUDA_MEM_KIND", ENUMERATION};
static const struct nsys_table NSYS_CALLS = {
    "CUPTI_ACTIVITY_KIND_RUNTIME",
    "start INTEGER, end INTEGER, eventClass INTEGER, globalTid INTEGER, correlationId INTEGER, "
    "nameId INTEGER, returnValue INTEGER, cutlineArgs INTEGER, callchainId INTEGER"};
static const struct nsys_table NSYS_KERNELS = {
    "CUPTI_ACTIVITY_KIND_KERNEL",
    GPU_COLUMNS "demangledName INTEGER, shortName INTEGER, registersPerThread INTEGER, "
                "gridX INTEGER, gridY INTEGER, gridZ INTEGER, blockX INTEGER, blockY INTEGER, "
                "blockZ INTEGER, staticSharedMemory INTEGER, dynamicSharedMemory INTEGER, "
                "localMemoryPerThread INTEGER, graphNodeId INTEGER, graphId INTEGER, "
                "sharedMemoryExecuted INTEGER, greenContextId INTEGER"};
static const struct nsys_table NSYS_COPIES = {
    "CUPTI_ACTIVITY_KIND_MEMCPY",
    GPU_COLUMNS "bytes INTEGER, copyKind INTEGER, srcKind INTEGER, dstKind INTEGER, "
                "srcDeviceId INTEGER, dstDeviceId INTEGER, migrationCause INTEGER, "
                "graphNodeId INTEGER, greenContextId INTEGER"};
static const struct nsys_table NSYS_MEMSETS = {
    "CUPTI_ACTIVITY_KIND_MEMSET",
    GPU_COLUMNS "bytes INTEGER, value INTEGER, memKind INTEGER, graphNodeId INTEGER, "
                "greenContextId INTEGER"};
static const struct nsys_table NSYS_GRAPHS = {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", GPU_COLUMNS
                                              "graphId INTEGER, graphExecId INTEGER, greenContextId INTEGER"};
static const struct nsys_table NSYS_OVERHEADS = {
    "CUPTI_ACTIVITY_KIND_OVERHEAD",
    "start INTEGER, end INTEGER, globalTid INTEGER, correlationId INTEGER, nameId INTEGER, "
    "overheadType INTEGER"};
static const struct nsys_table NSYS_RANGES = {
    "NVTX_EVENTS", "start INTEGER, end INTEGER, eventType INTEGER, globalTid INTEGER, domainId INTEGER, "
                   "text TEXT, jsonTextId INTEGER, textId INTEGER, endGlobalTid INTEGER, rangeId INTEGER, "
                   "category INTEGER, color INTEGER"};
static const struct nsys_table NSYS_NOTICES = {"CUTLINE_NOTICES", "kind TEXT, count INTEGER, text TEXT"};
