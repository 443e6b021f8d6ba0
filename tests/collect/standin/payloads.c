/* Uses NVTX's payload extension through NVIDIA's own header: first as NCCL does, then in the other ways. */
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>

#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name
#define PAYLOAD(schema, value) &(nvtxPayloadData_t){schema, sizeof(value), &(value)}, 1

static nvtxDomainHandle_t domain;

static uint64_t describe(uint64_t id, const nvtxPayloadSchemaEntry_t *entries)
{
    return nvtxPayloadSchemaRegister(
        domain, &(nvtxPayloadSchemaAttr_t){.fieldMask = id ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0,
                                           .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                           .entries = entries,
                                           .schemaId = id});
}

static nvtxEventAttributes_t named(const char *text)
{
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = text};
}

static void act_as_nccl(void)
{
    enum {
        CREATION = 1 << 24,
        ALL_REDUCE,
        REDUCTION
    };
    domain = nvtxDomainCreateA("NCCL");
    nvtxPayloadEnumRegister(domain,
                            &(nvtxPayloadEnumAttr_t){.fieldMask = NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID,
                                                     .entries = (nvtxPayloadEnum_t[]){{"Sum", 0}, {"Max", 2}},
                                                     .numEntries = 2,
                                                     .sizeOfEnum = 4,
                                                     .schemaId = REDUCTION});
    describe(CREATION, (nvtxPayloadSchemaEntry_t[]){{0, TYPE(UINT64), "NCCL communicator ID"},
                                                    {0, TYPE(INT), "No. of ranks", .offset = 8},
                                                    {0, TYPE(INT), "Rank", .offset = 12},
                                                    {0}});
    describe(ALL_REDUCE, (nvtxPayloadSchemaEntry_t[]){{0, TYPE(UINT64), "NCCL communicator ID"},
                                                      {0, TYPE(SIZE), "Message size [bytes]", .offset = 8},
                                                      {0, REDUCTION, "Reduction operation", .offset = 16},
                                                      {0}});
    struct {
        uint64_t hash;
        int count, rank;
    } made = {0xfedcba9876543210, 3, 1};
    struct {
        uint64_t hash;
        size_t bytes;
        int reduction;
    } reduced = {0x1f, 4096, 2};
    nvtxEventAttributes_t event = named("ncclCommInitRank");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePopPayload(domain, PAYLOAD(CREATION, made));
    event = named("ncclAllReduce");
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = 1;
    event.payload.ullValue = (uintptr_t) & (nvtxPayloadData_t){ALL_REDUCE, sizeof reduced, &reduced};
    nvtxDomainRangePushEx(domain, &event);
    nvtxDomainRangePop(domain);
}

static nvtxRangeId_t handed_over;

static void *start_elsewhere(void *unused)
{
    nvtxEventAttributes_t event = named("handed over");
    handed_over = nvtxDomainRangeStartEx(domain, &event);
    return unused;
}

static void use_other_forms(void)
{
    domain = nvtxDomainCreateA("library");
    struct {
        char name[5];
        short offset;
        int sizes[2];
        float rate;
        const char *path;
        char secret;
    } batch = {{'b', 'a', 't', 'c', 'h'}, -3, {0}, 0.5F, "a/b", 1};
    uint64_t batch_schema = describe(
        0, (nvtxPayloadSchemaEntry_t[]){{FLAG(EVENT_MESSAGE), TYPE(CSTRING), .arrayOrUnionDetail = 5},
                                        {0, TYPE(SHORT), "offset"},
                                        {FLAG(ARRAY_FIXED_SIZE), TYPE(INT), "sizes", NULL, 2},
                                        {0, TYPE(FLOAT), "rate"},
                                        {FLAG(POINTER), TYPE(CSTRING), "path"},
                                        {FLAG(HIDE), TYPE(CHAR), "secret"},
                                        {0}});
    uint64_t result_schema = describe(
        0, (nvtxPayloadSchemaEntry_t[]){{0, TYPE(INT), "Rank"}, {0, TYPE(INT), "beyond its end"}, {0}});
    nvtxEventAttributes_t event = named("outer");
    event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    event.payload.dValue = 1.5;
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushPayload(domain, PAYLOAD(batch_schema, batch));
    nvtxDomainRangePop(domain);
    nvtxMarkPayload(domain, PAYLOAD(12345, batch));
    nvtxDomainRangePop(domain);
    pthread_t other;
    pthread_create(&other, NULL, start_elsewhere, NULL);
    pthread_join(other, NULL);
    int result = 7;
    nvtxRangeEndPayload(domain, handed_over, PAYLOAD(result_schema, result));
}

int main(void)
{
    act_as_nccl();
    use_other_forms();
    return 0;
}
