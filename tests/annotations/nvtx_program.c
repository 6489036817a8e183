/* Uses NVTX's core through NVIDIA's own header, and knows nothing of Tandem. */
#include <dlfcn.h>
#include <errno.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>
#include <nvtx3/nvToolsExtSync.h>

#include "tests/annotations/nvtx_program.h"

static nvtxEventAttributes_t registered(nvtxDomainHandle_t domain, const char *name)
{
    nvtxEventAttributes_t event = named(NULL);
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, name);
    return event;
}

static int push(nvtxDomainHandle_t domain, nvtxEventAttributes_t event)
{
    return nvtxDomainRangePushEx(domain, &event);
}

static void ranges(void)
{
    nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
    errno = EDOM;
    REQUIRE(nvtxDomainCreateW(L"solver") == solver);
    nvtxDomainNameCategoryA(solver, 1, "linear");
    nvtxNameCategoryW(1, L"d\u00e9faut");
    REQUIRE(nvtxRangePushA("plain") == 0);
    REQUIRE(nvtxRangePushW(L"wide \u00e9\U0001F600") == 1);
    nvtxEventAttributes_t event = registered(solver, "kept");
    for (uint32_t i = 0; i < 4; i++) {
        event.colorType = i % 2 ? NVTX_COLOR_ARGB : NVTX_COLOR_UNKNOWN;
        event.color = 0xff102030;
        event.category = i < 2 ? 0 : i - 1;
        event.reserved0 = 77; /* as Python's module leaves it */
        REQUIRE(push(solver, event) == 0 && nvtxDomainRangePop(solver) == 0);
    }
    REQUIRE(push(NULL, registered(NULL, "kept")) == 2);
    for (int level = 3; level--;)
        REQUIRE(nvtxRangePop() == level);

    event = named("marked");
    event.category = 1, event.colorType = NVTX_COLOR_ARGB, event.color = 0xffff0000;
    nvtxMarkEx(&event);
    nvtxRangePushEx(&event);
    nvtxMarkA("a"), nvtxMarkW(L"w");
    nvtxRangePop();
    REQUIRE(nvtxRangePop() < 0);
    nvtxRangeEnd(12345);
    nvtxRangePushA(NULL);
    REQUIRE(errno == EDOM);
}

static void scalars(void)
{
    nvtxEventAttributes_t events[6];
    for (int i = 0; i < 6; i++) {
        events[i] = named("n");
        events[i].payloadType = i + 1;
        events[i].payload.ullValue = UINT64_MAX;
    }
    events[1].payload.llValue = INT64_MIN;
    events[2].payload.dValue = 0.1 + 0.2;
    events[3].payload.uiValue = 7;
    events[4].payload.iValue = -7;
    events[5].payload.fValue = 0.1F;
    for (int i = 0; i < 6; i++)
        nvtxRangePushEx(&events[i]), nvtxRangePop();
}

static void interleaved(void)
{
    nvtxDomainHandle_t a = nvtxDomainCreateA("a"), b = nvtxDomainCreateA("b");
    push(a, named("first"));
    push(b, named("second"));
    REQUIRE(push(b, registered(b, "third")) == 1);
    sleep_ms(1);
    REQUIRE(nvtxDomainRangePop(a) == 0);
    REQUIRE(push(a, named("fourth")) == 0);
    sleep_ms(1);
    REQUIRE(nvtxDomainRangePop(b) == 1);
    REQUIRE(nvtxDomainRangePop(b) == 0 && nvtxDomainRangePop(a) == 0);
}

static void deep(void)
{
    for (int i = 0; i < 1000; i++)
        REQUIRE(push(i % 3 ? NULL : nvtxDomainCreateA("a"), named("level")) >= 0);
    for (int i = 1000; i--;)
        REQUIRE(nvtxDomainRangePop(i % 3 ? NULL : nvtxDomainCreateA("a")) >= 0);
    for (int i = 0; i < 40000; i++) {
        char name[32];
        snprintf(name, sizeof name, "request %d", i);
        nvtxRangeEnd(nvtxRangeStartA(name));
    }
}

static nvtxRangeId_t crossing;
static _Atomic uint32_t worker_id;
static sem_t named_it, started;

static void *worker(void *unused)
{
    worker_id = (uint32_t)gettid();
    sem_post(&started);
    sem_wait(&named_it);
    REQUIRE(nvtxRangePushA("work") == 0);
    nvtxRangeEnd(crossing);
    nvtxRangePop();
    return unused;
}

static void name_resource(int32_t type, uint64_t identifier, const char *name)
{
    nvtxResourceAttributes_t resource = {NVTX_VERSION,
                                         NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                                         type,
                                         {.ullValue = identifier},
                                         NVTX_MESSAGE_TYPE_ASCII,
                                         {name}};
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(NULL, &resource));
}

static void threads(void)
{
    nvtxNameOsThreadA((uint32_t)gettid(), "boss");
    sem_init(&named_it, 0, 0), sem_init(&started, 0, 0);
    nvtxRangePushA("wait");
    nvtxRangeStartW(L"endless");
    for (int i = 0; i < 2; i++) {
        nvtxEventAttributes_t event = named("crossing");
        event.payloadType = NVTX_PAYLOAD_TYPE_INT32, event.payload.iValue = i;
        crossing = nvtxRangeStartEx(&event);
        pthread_t thread = start_thread(worker, NULL);
        sem_wait(&started);
        if (i)
            name_resource(NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX, thread, "by handle");
        else
            nvtxNameOsThreadW(worker_id, L"by id");
        sem_post(&named_it);
        pthread_join(thread, NULL);
    }
    nvtxRangePop();
    name_resource(NVTX_RESOURCE_TYPE_GENERIC_POINTER, 0x1230, "buffer");
}

static void locks(void)
{
    nvtxSyncUserAttributes_t attributes = {
        NVTX_VERSION, NVTX_SYNCUSER_ATTRIB_STRUCT_SIZE, NVTX_MESSAGE_TYPE_ASCII, {"queue"}};
    nvtxSyncUser_t lock = nvtxDomainSyncUserCreate(NULL, &attributes);
    nvtxDomainSyncUserAcquireStart(lock);
    nvtxDomainSyncUserAcquireFailed(lock);
    nvtxDomainSyncUserAcquireStart(lock);
    nvtxDomainSyncUserAcquireSuccess(lock);
    nvtxDomainSyncUserReleasing(lock);
    nvtxDomainSyncUserDestroy(lock);
    name_resource(NVTX_RESOURCE_TYPE_SYNC_PTHREAD_MUTEX, 0x1230, "mutex");
}

static void counters(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("io");
    nvtxCounterAttr_t attributes = {sizeof attributes, .schemaId = TYPE(INT64), .name = "depth"};
    uint64_t depth = nvtxCounterRegister(domain, &attributes);
    int64_t times[] = {nvtxTimestampGet(), nvtxTimestampGet(), 5}, values[] = {8, 9, 10};
    nvtxCounterBatchSubmit(
        domain, &(nvtxCounterBatch_t){depth, values, sizeof values, 0, times, sizeof times});
    nvtxCounterSampleInt64(domain, depth, -3);
    nvtxCounterSampleNoValue(domain, depth, NVTX_COUNTER_SAMPLE_UNCHANGED);
    nvtxCounterSampleNoValue(domain, depth, NVTX_COUNTER_SAMPLE_UNAVAILABLE);
    nvtxCounterSampleNoValue(domain, depth, NVTX_COUNTER_SAMPLE_ZERO);

    nvtxSemanticsCounter_t delta = {
        {sizeof delta, NVTX_SEMANTIC_ID_COUNTERS_V1, NVTX_COUNTER_SEMANTIC_VERSION, NULL},
        .flags = NVTX_COUNTER_FLAG_VALUETYPE_DELTA};
    attributes.name = "sent", attributes.semantics = &delta.header, attributes.counterId = 1 << 24;
    REQUIRE(nvtxCounterRegister(NULL, &attributes) == 1 << 24);
    nvtxCounterSampleFloat64(NULL, 1 << 24, 1.5);
    nvtxCounterSampleInt64(NULL, 1 << 24, 2);
    nvtxCounterSampleInt64(domain, 1 << 24, 2);

    struct {
        float load;
        uint16_t fans[2];
    } sample = {0.5F, {10, 20}};
    attributes = (nvtxCounterAttr_t){
        sizeof attributes, .name = "node",
        .schemaId = SCHEMA(STATIC, 0, {.type = TYPE(FLOAT), "load"},
                           {FLAG(ARRAY_FIXED_SIZE), TYPE(UINT16), "fans", NULL, 2})};
    nvtxCounterSample(NULL, nvtxCounterRegister(NULL, &attributes), &sample, sizeof sample);
}

static void plugin(void)
{
    nvtxRangePushA("host");
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(scenario_argument, RTLD_NOW);
        REQUIRE(library);
        void (*run)(void);
        *(void **)&run = dlsym(library, "run_plugin");
        run();
        dlclose(library);
    }
    nvtxRangePop();
}

static void forks(void)
{
    nvtxEventAttributes_t event = named("both");
    event.payloadType = NVTX_PAYLOAD_TYPE_INT32, event.payload.iValue = -1;
    nvtxRangePushEx(&event);
    nvtxRangeId_t open = nvtxRangeStartA("parent's");
    pid_t child = fork();
    int status = 0;
    REQUIRE(!child || (waitpid(child, &status, 0) == child && !status));
    if (!child)
        nvtxRangePushEx(&event), nvtxRangePop();
    nvtxRangeEnd(open);
    nvtxRangePop();
}

static uint64_t shared_schema;

static void *join_crowd(void *unused)
{
    for (int i = 0; i < 2000; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        nvtxDomainHandle_t domain = nvtxDomainCreateA("crowd");
        nvtxEventAttributes_t event = i % 2 ? registered(domain, name) : named(name);
        nvtxRangeId_t range = nvtxDomainRangeStartEx(domain, &event);
        nvtxDomainRangePushEx(domain, &event);
        nvtxRangePopPayload(domain, &(nvtxPayloadData_t){shared_schema, sizeof i, &i}, 1);
        nvtxDomainRangeEnd(domain, range);
    }
    return unused;
}

static void crowd(void)
{
    shared_schema = SCHEMA(STATIC, 0, {0, TYPE(INT), "index"});
    nvtxInitialize(NULL);
    pthread_t members[4];
    for (size_t i = 0; i < COUNT_OF(members); i++)
        members[i] = start_thread(join_crowd, NULL);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        pthread_join(members[i], NULL);
}

static void steps(void)
{
    for (int i = 0; i < 4; i++) {
        nvtxRangePushA("between"), nvtxRangePop();
        push(NULL, i % 2 ? named("step") : registered(NULL, "step"));
        nvtxRangePushA("inside"), nvtxRangePop();
        nvtxRangePop();
    }
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(ranges),  SCENARIO(scalars), SCENARIO(interleaved), SCENARIO(deep),
        SCENARIO(threads), SCENARIO(locks),   SCENARIO(counters),    SCENARIO(plugin),
        SCENARIO(forks),   SCENARIO(crowd),   SCENARIO(steps)};
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
