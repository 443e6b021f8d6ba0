/* Writes a tape (tape.h). Inject it into a program on a real GPU; scripts/record-fixtures does. */
#include "collect/guest/signatures.h"
#include "standin.h"
#include "tape.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *tape;
static _Thread_local bool busy;

/* Lines are built apart and written whole: CUPTI must not be called under the lock. */
struct lines {
    FILE *out;
    char *text;
    size_t size;
};

static FILE *begin_lines(struct lines *lines)
{
    return lines->out = open_memstream(&lines->text, &lines->size);
}

static void end_lines(struct lines *lines)
{
    fclose(lines->out);
    pthread_mutex_lock(&lock);
    fputs(lines->text, tape);
    fflush(tape);
    pthread_mutex_unlock(&lock);
    free(lines->text);
}

static void put_bytes(FILE *out, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%02x", ((const unsigned char *)bytes)[i]);
}

static void put_id(FILE *out, const void *handle, CUptiResult result, uint64_t id)
{
    if (result == CUPTI_SUCCESS)
        fprintf(out, "id %x %lx %lx\n", gettid(), (uintptr_t)handle, id);
}

static void put_stream(FILE *out, CUcontext context, CUstream stream, bool per_thread)
{
    uint32_t id = 0;
    if (!stream)
        stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    bool is_default = stream == CU_STREAM_PER_THREAD || stream == CU_STREAM_LEGACY;
    CUptiResult result =
        cuptiGetStreamIdEx(context, is_default ? NULL : stream, stream == CU_STREAM_PER_THREAD, &id);
    put_id(out, stream, result, id);
}

static void put_graph(FILE *out, void *graph, bool executable)
{
    uint32_t id = 0;
    if (graph) {
        CUptiResult result = executable ? cuptiGetGraphExecId(graph, &id) : cuptiGetGraphId(graph, &id);
        put_id(out, graph, result, id);
    }
}

static void put_node(FILE *out, CUgraphNode node)
{
    uint64_t id = 0;
    if (node) {
        CUptiResult result = cuptiGetGraphNodeId(node, &id);
        put_id(out, node, result, id);
    }
}

static void *driver_function(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

/* The graph nodes made during the present runtime call. */
static _Thread_local struct {
    CUgraphNode handle;
    bool is_clone;
} new_nodes[256];
static _Thread_local size_t new_node_count;

static void note_node(CUpti_CallbackId change, CUgraphNode handle)
{
    for (size_t i = 0; i < new_node_count; i++)
        if (new_nodes[i].handle == handle)
            new_nodes[i].handle = NULL;
    if (change != CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING && new_node_count < 256) {
        new_nodes[new_node_count].handle = handle;
        new_nodes[new_node_count++].is_clone = change == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
    }
}

/* Instantiation may have given them other ids. */
static void put_cloned_nodes(FILE *out)
{
    for (size_t i = 0; i < new_node_count; i++)
        if (new_nodes[i].is_clone)
            put_node(out, new_nodes[i].handle);
    new_node_count = 0;
}

static size_t pointee_bytes(enum role role, size_t batch_count)
{
    static const size_t BYTES[] = {[ROLE_RUNTIME_LAUNCH] = sizeof(cudaLaunchConfig_t),
                                   [ROLE_DRIVER_LAUNCH] = sizeof(CUlaunchConfig),
                                   [ROLE_RUNTIME_COPY_3D] = sizeof(struct cudaMemcpy3DParms),
                                   [ROLE_RUNTIME_PEER_3D] = sizeof(struct cudaMemcpy3DPeerParms),
                                   [ROLE_NODE_PARAMETERS] = 32,
                                   [ROLE_COPY_OPERATION] = 112,
                                   [ROLE_DRIVER_COPY_2D] = sizeof(CUDA_MEMCPY2D),
                                   [ROLE_DRIVER_COPY_3D] = sizeof(CUDA_MEMCPY3D),
                                   [ROLE_DRIVER_PEER_3D] = sizeof(CUDA_MEMCPY3D_PEER)};
    if (role == ROLE_BATCH_SIZES)
        return batch_count * sizeof(size_t);
    if (role == ROLE_MEMORY_OPERATIONS)
        return batch_count * sizeof(CUstreamBatchMemOpParams);
    return role >= ROLE_NEW_MEMORY ? sizeof(void *) : BYTES[role];
}

static void put_attributes(FILE *out, size_t offset, size_t member, const CUlaunchAttribute *list,
                           unsigned count)
{
    for (unsigned i = 0; list && i < count; i++) {
        fprintf(out, " %zx.%zx.%zx=", offset, member, i * sizeof *list);
        put_bytes(out, &list[i], offsetof(CUlaunchAttribute, value) + sizeof(CUevent));
    }
}

static void put_kernel_parameters(FILE *before, FILE *out, size_t offset, void *function, void **values)
{
    static const char *const QUERIES[] = {"cuFuncGetParamInfo", "cuKernelGetParamInfo"};
    size_t count = 0, place, bytes;
    fprintf(before, "sizes %lx", (uintptr_t)function);
    for (int i = 0; i < 2 && !count; i++) {
        CUresult (*query)(void *, size_t, size_t *, size_t *) = driver_function(QUERIES[i]);
        for (; query(function, count, &place, &bytes) == CUDA_SUCCESS; count++) {
            fprintf(before, " %zx", bytes);
            fprintf(out, " %zx.%zx.0=", offset, count * sizeof *values);
            put_bytes(out, values[count], bytes);
        }
    }
    fputc('\n', before);
}

struct tapped_call {
    const CUpti_CallbackData *data;
    FILE *before, *out;
    bool succeeded;
    void *function;
    size_t batch_count;
};

static void put_pointee(struct tapped_call *call, const struct argument *argument, void *pointer)
{
    bool per_thread = strstr(call->data->functionName, "_pt");
    fprintf(call->out, " %x.0=", argument->offset);
    if (argument->role >= ROLE_NEW_MEMORY && !call->succeeded) {
        fputs("00", call->out); /* the collector notes at the entry where the result will be */
        return;
    }
    put_bytes(call->out, pointer, pointee_bytes(argument->role, call->batch_count));
    if (argument->role == ROLE_RUNTIME_LAUNCH) {
        const cudaLaunchConfig_t *launch = pointer;
        put_attributes(call->out, argument->offset, offsetof(cudaLaunchConfig_t, attrs),
                       (void *)launch->attrs, launch->numAttrs);
        put_stream(call->before, call->data->context, launch->stream, per_thread);
    } else if (argument->role == ROLE_DRIVER_LAUNCH) {
        const CUlaunchConfig *launch = pointer;
        put_attributes(call->out, argument->offset, offsetof(CUlaunchConfig, attrs), launch->attrs,
                       launch->numAttrs);
        put_stream(call->before, call->data->context, launch->hStream, per_thread);
    } else if (argument->role == ROLE_NEW_GRAPH || argument->role == ROLE_NEW_EXECUTABLE) {
        put_graph(call->before, *(void **)pointer, argument->role == ROLE_NEW_EXECUTABLE);
    }
}

static void put_argument(struct tapped_call *call, const struct argument *argument)
{
    const char *place = (const char *)call->data->functionParams + argument->offset;
    void *pointer = NULL;
    memcpy(&pointer, place, argument->bytes < sizeof pointer ? argument->bytes : sizeof pointer);
    if (argument->role >= ROLE_BATCH_SIZES) {
        if (pointer)
            put_pointee(call, argument, pointer);
    } else if (argument->role == ROLE_PARAMETERS) {
        if (pointer && call->succeeded)
            put_kernel_parameters(call->before, call->out, argument->offset, call->function, pointer);
    } else if (argument->role != ROLE_PACKED_PARAMETERS) {
        fprintf(call->out, " %x=", argument->offset);
        put_bytes(call->out, place,
                  argument->role == ROLE_GRID || argument->role == ROLE_BLOCK ? 12 : argument->bytes);
    }
    if (argument->role == ROLE_FUNCTION)
        call->function = pointer;
    if (argument->role == ROLE_BATCH_COUNT)
        call->batch_count = (size_t)pointer;
    if (argument->role == ROLE_EXECUTABLE && call->succeeded)
        put_graph(call->before, pointer, true);
    if (argument->role == ROLE_STREAM && call->data->context &&
        (uintptr_t)pointer <= (uintptr_t)CU_STREAM_PER_THREAD)
        put_stream(call->before, call->data->context, pointer, strstr(call->data->functionName, "_pt"));
}

static void put_call(FILE *before, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const CUpti_CallbackData *data)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    bool exits = data->callbackSite == CUPTI_API_EXIT;
    bool has_status = exits && data->functionReturnValue &&
                      (data->functionName[0] != '_' || strstr(data->functionName, "LaunchKernel"));
    unsigned result = has_status ? *(unsigned *)data->functionReturnValue : 0;
    struct lines line;
    struct tapped_call call = {data, before, begin_lines(&line), exits && !result};
    fprintf(call.out, "call %x %lx %x %x %x %x %lx %x %x %s", gettid(), now.tv_sec * 1000000000 + now.tv_nsec,
            domain, id, exits, data->correlationId, (uintptr_t)data->context, data->contextUid, result,
            data->functionName);
    const char *versioned_name = data->functionName;
    cuptiGetCallbackName(domain, id, &versioned_name);
    const struct signature *signature = data->functionParams ? signatures_find(versioned_name) : NULL;
    for (const struct argument *argument = signature ? signature->arguments : NULL;
         argument && argument->role; argument++)
        put_argument(&call, argument);
    fclose(call.out);
    if (exits && domain == CUPTI_CB_DOMAIN_RUNTIME_API && new_node_count)
        put_cloned_nodes(before);
    if (data->context && (strstr(data->functionName, "Memcpy") || strstr(data->functionName, "Memset")))
        put_stream(before, data->context, NULL, strstr(data->functionName, "_ptds"));
    if (strstr(data->functionName, "Launch") && strstr(data->functionName, "Kernel") && data->symbolName)
        fprintf(before, "name %s\n", data->symbolName);
    fprintf(before, "%s\n", line.text);
    free(line.text);
}

static void put_resource(FILE *out, CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    bool is_stream =
        id == CUPTI_CBID_RESOURCE_STREAM_CREATED || id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING;
    CUpti_GraphData graph = {0};
    if (id >= CUPTI_CBID_RESOURCE_GRAPH_CREATED && id <= CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED &&
        data->resourceDescriptor)
        graph = *(const CUpti_GraphData *)data->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_STREAM_CREATED)
        put_stream(out, data->context, data->resourceHandle.stream, false);
    bool is_node = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
    bool is_edge = id == CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED ||
                   id == CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING;
    if (is_node || id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        note_node(id, graph.node);
    if (is_node || id == CUPTI_CBID_RESOURCE_GRAPH_CREATED)
        put_graph(out, graph.graph, false);
    put_node(out, is_node || is_edge ? graph.node : NULL);
    put_node(out, id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED ? graph.originalNode : NULL);
    put_node(out, is_edge ? graph.dependency : NULL);
    fprintf(out, "resource %x %x %lx %lx %lx %lx %lx %lx %x %lx %lx\n", gettid(), id,
            (uintptr_t)data->context, is_stream ? (uintptr_t)data->resourceHandle.stream : 0,
            (uintptr_t)graph.graph, (uintptr_t)graph.originalGraph, (uintptr_t)graph.node,
            (uintptr_t)graph.originalNode, graph.nodeType, (uintptr_t)graph.dependency,
            (uintptr_t)graph.graphExec);
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (busy || (domain != CUPTI_CB_DOMAIN_RESOURCE && !((const CUpti_CallbackData *)data)->functionName))
        return;
    busy = true;
    struct lines lines;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        put_resource(begin_lines(&lines), id, data);
    else
        put_call(begin_lines(&lines), domain, id, data);
    end_lines(&lines);
    busy = false;
}

static void lend(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    *buffer = calloc(1, *bytes = 1 << 20);
    *max_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes)
{
    struct lines lines;
    FILE *out = begin_lines(&lines);
    CUpti_Activity *record = NULL;
    for (bool more = cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS; more;) {
        const union standin_any_record *this = (const void *)record;
        more = cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS;
        if (this->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || this->kind == CUPTI_ACTIVITY_KIND_DEVICE)
            fprintf(out, "name %s\n",
                    this->kind == CUPTI_ACTIVITY_KIND_DEVICE ? this->device.name : this->kernel.name);
        if (this->kind == CUPTI_ACTIVITY_KIND_DEVICE)
            memset((void *)&this->device.uuid, 0, sizeof this->device.uuid);
        fputs("record ", out);
        put_bytes(out, this, (more ? (uint8_t *)record : buffer + valid_bytes) - (const uint8_t *)this);
        fputc('\n', out);
    }
    end_lines(&lines);
    free(buffer);
}

static void flush(void)
{
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

int InitializeInjection(void)
{
    static const CUpti_ActivityKind KINDS[] = {
        CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT,
        CUPTI_ACTIVITY_KIND_STREAM, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};
    static const CUpti_CallbackId CHANGES[] = {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                               CUPTI_CBID_RESOURCE_STREAM_CREATED,
                                               CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING,
                                               CUPTI_CBID_RESOURCE_GRAPH_CREATED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING};
    CUpti_SubscriberHandle subscriber;
    if (!getenv(TAPE_VARIABLE) || !(tape = fopen(getenv(TAPE_VARIABLE), "w")) ||
        cuptiSubscribe(&subscriber, on_callback, NULL) != CUPTI_SUCCESS)
        abort();
    cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    cuptiActivityRegisterCallbacks(lend, take_back);
    for (size_t i = 0; i < sizeof KINDS / sizeof KINDS[0]; i++)
        cuptiActivityEnable(KINDS[i]);
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    for (size_t i = 0; i < sizeof CHANGES / sizeof CHANGES[0]; i++)
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CHANGES[i]);
    atexit(flush);
    return 1;
}
