/* Uses NVTX's payload extension through NVIDIA's own header. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <uchar.h>
#include <unistd.h>

#include "tests/annotations/nvtx_program.h"

static void attach(const char *name, const nvtxPayloadData_t *payloads, int count)
{
    nvtxEventAttributes_t event = named(name);
    event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    event.reserved0 = count;
    event.payload.ullValue = (uintptr_t)payloads;
    nvtxRangePushEx(&event);
    nvtxRangePop();
}

/* The payload ends where an inaccessible page starts, so a read past it is a crash. */
static void range(const char *name, uint64_t schema, const void *data, size_t size)
{
    static char *end;
    if (!end) {
        size_t room = 1 << 17;
        char *pages = mmap(NULL, 2 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(pages != MAP_FAILED && !mprotect(pages, room, PROT_READ | PROT_WRITE));
        end = pages + room;
    }
    attach(name, &(nvtxPayloadData_t){schema, size, memcpy(end - size, data, size)}, 1);
}

#define RANGE(name, schema, value) range(name, schema, &(value), sizeof(value))

static uint64_t register_enum(const nvtxPayloadEnum_t *values, size_t count, size_t size,
                              uint64_t id)
{
    return nvtxPayloadEnumRegister(
        NULL, &(nvtxPayloadEnumAttr_t){
                  NVTX_PAYLOAD_ENUM_ATTR_FIELD_ENTRIES | NVTX_PAYLOAD_ENUM_ATTR_FIELD_NUM_ENTRIES |
                      NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE | NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID,
                  NULL, values, count, size, id, NULL});
}

static void fixed(void)
{
    struct {
        int8_t a;
        uint64_t b;
        int16_t c[3];
        double d;
        char e[6];
        int hidden;
        uintptr_t f;
    } plain = {-1, UINT64_MAX, {1, -2, 3}, 1e-300, {'s', 'i', 'x', '4', '5', '6'}, 9, 0xabc};
    uint64_t schema = SCHEMA(STATIC, 0, {0, TYPE(INT8), "a"}, {0, TYPE(UINT64), "b"},
                             {FLAG(ARRAY_FIXED_SIZE), TYPE(SHORT), "c", NULL, 3},
                             {0, TYPE(DOUBLE), "d"}, {0, TYPE(CSTRING), "e", NULL, 6},
                             {FLAG(HIDE), TYPE(INT), "hidden"}, {0, TYPE(ADDRESS)});
    RANGE("plain", schema, plain);
    attach("unsized", &(nvtxPayloadData_t){schema, SIZE_MAX, &plain}, 1);

    struct {
        uint16_t half, brain;
        long double wide;
        __int128 huge;
        char16_t u16[4];
        char32_t u32[2];
        uint8_t bytes[2];
    } rare = {0xc100,         0x3fc0,    1.25L,       -((__int128)1 << 100),
              u"\U0001F600x", U"\u00e9", {0x0f, 0xa0}};
    RANGE("rare",
          SCHEMA(STATIC, sizeof rare, {0, TYPE(FLOAT16), "half"}, {0, TYPE(BF16), "brain"},
                 {0, TYPE(LONGDOUBLE), "wide"}, {0, TYPE(INT128), "huge"},
                 {0, TYPE(CSTRING_UTF16), "u16", NULL, 4}, {0, TYPE(CSTRING_UTF32), "u32", NULL, 2},
                 {FLAG(ARRAY_FIXED_SIZE), TYPE(BYTE), "bytes", NULL, 2}),
          rare);

    struct __attribute__((packed)) {
        uint8_t a;
        uint32_t b;
    } packed = {1, 2};
    nvtxPayloadSchemaAttr_t tight = schema_of(
        NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 0, ENTRIES({0, TYPE(UINT8), "a"}, {0, TYPE(UINT32), "b"}));
    tight.fieldMask |=
        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID;
    tight.packAlign = 1, tight.schemaId = 1 << 24;
    REQUIRE(register_schema(tight) == 1 << 24);
    tight.numEntries = 1; /* the same id in another domain is another schema */
    nvtxPayloadSchemaRegister(nvtxDomainCreateA("other"), &tight);
    RANGE("packed", 1 << 24, packed);

    attach("predefined",
           (nvtxPayloadData_t[]){{TYPE(CSTRING), SIZE_MAX, "text"},
                                 {TYPE(INT8), 1, &plain},
                                 {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 2, "AB"}},
           3);
}

static void nested(void)
{
    struct {
        char tag;
        struct {
            double x;
            int32_t y;
        } corners[2];
        int32_t operation, unlisted;
        uint8_t access;
    } value = {'t', {{0.5, 1}, {1.5, 2}}, -1, 40, 0x43};
    uint64_t point = SCHEMA(STATIC, 0, {0, TYPE(DOUBLE), "x"}, {0, TYPE(INT32), "y"});
    uint64_t bits = register_enum(
        (nvtxPayloadEnum_t[]){{"read", 1, 1}, {"write", 2, 1}, {"run", 4, 1}}, 3, 1, 0);
    uint64_t late = (1 << 24) + 1;
    uint64_t schema = SCHEMA(STATIC, 0, {0, TYPE(CHAR), "tag"},
                             {FLAG(ARRAY_FIXED_SIZE), point, "corners", NULL, 2},
                             {0, late, "operation"}, {0, late, "unlisted"}, {0, bits, "access"});
    register_enum((nvtxPayloadEnum_t[]){{"sum", 0, 0}, {"none", UINT64_MAX, 0}}, 2, 4, late);
    RANGE("nested", schema, value);
    RANGE("enum", late, value.operation);
}

static void dynamic(void)
{
    struct {
        uint8_t count;
        float values[2];
        char name[3];
        uint16_t shape[2], cells[6];
        int32_t ended[3];
        char names[3][4];
        uint64_t last;
    } value = {2, {1.5F, -2}, "ab", {2, 3}, {1, 2, 3, 4, 5, 6}, {7, 8, 0}, {"one", "two", ""}, 9};
    RANGE("dynamic",
          SCHEMA(DYNAMIC, 0, {0, TYPE(UINT8), "count"},
                 {FLAG(ARRAY_LENGTH_INDEX), TYPE(FLOAT), "values", NULL, 0},
                 {FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "name"},
                 {FLAG(ARRAY_FIXED_SIZE), TYPE(UINT16), "shape", NULL, 2},
                 {FLAG(ARRAY_LENGTH_INDEX), TYPE(UINT16), "cells", NULL, 3},
                 {FLAG(ARRAY_ZERO_TERMINATED), TYPE(INT), "ended"},
                 {FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "names", NULL, 4},
                 {0, TYPE(UINT64), "last"}),
          value);

    struct {
        uint64_t from_base, from_here;
        char text[8];
    } offsets = {16, 3, "ab\0cd"};
    RANGE("offsets",
          SCHEMA(DYNAMIC, 0, {FLAG(OFFSET_FROM_BASE), TYPE(CSTRING), "base"},
                 {FLAG(OFFSET_FROM_HERE), TYPE(CSTRING), "here"}),
          offsets);
}

static void unions(void)
{
    uint64_t either = SCHEMA(UNION, 0, {0, TYPE(INT32), "whole"}, {0, TYPE(DOUBLE), "real"});
    uint64_t outside = SCHEMA(STATIC, 0, {0, either, "value", NULL, 1}, {0, TYPE(UINT32), "kind"});
    struct {
        union {
            int32_t whole;
            double real;
        };
        uint32_t kind;
    } first = {.whole = -5, .kind = 0}, second = {.real = 2.5, .kind = 1};
    RANGE("outside", outside, first);
    RANGE("outside", outside, second);

    uint64_t inside = SCHEMA(UNION_WITH_INTERNAL_SELECTOR, 0, {0, TYPE(UNION_SELECTOR), "kind"},
                             {0, TYPE(INT32), "whole"}, {0, TYPE(DOUBLE), "real"});
    struct {
        uint32_t kind;
        union {
            int32_t whole;
            double real;
        };
    } both[] = {{1, .whole = 6}, {2, .real = 0.25}};
    RANGE("inside", SCHEMA(STATIC, 0, {FLAG(ARRAY_FIXED_SIZE), inside, "items", NULL, 2}), both);
}

static void pointers(void)
{
    int32_t numbers[] = {4, 5, 6};
    uint32_t count = 2;
    struct {
        const int32_t *within;
        const char *copied;
        uintptr_t not_copied, wild;
        nvtxStringHandle_t handle;
    } value = {numbers + 1, "deep", 0x10, 0x20, nvtxDomainRegisterStringA(NULL, "kept")};
    uint64_t schema =
        SCHEMA(STATIC, 0,
               {FLAG(POINTER) | FLAG(ARRAY_LENGTH_PAYLOAD_INDEX), TYPE(INT32), "within", NULL, 2},
               {FLAG(DEEP_COPY), TYPE(CSTRING), "copied"}, {0, TYPE(CSTRING), "not_copied"},
               {FLAG(POINTER) | FLAG(DEEP_COPY), TYPE(INT), "wild"},
               {0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "handle"});
    attach("pointers",
           (nvtxPayloadData_t[]){{schema, sizeof value, &value},
                                 {NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED, sizeof numbers, numbers},
                                 {TYPE(UINT32), sizeof count, &count}},
           3);
}

static void events(void)
{
    uint64_t schema = SCHEMA(STATIC, 0, {FLAG(EVENT_MESSAGE), TYPE(CSTRING), "message", NULL, 8},
                             {0, TYPE(COLOR_ARGB), "color"}, {0, TYPE(INT), "step"});
    struct {
        char message[8];
        uint32_t color;
        int step;
    } first = {"begun", 0xff000001, 1}, second = {"ended", 0xff000002, 2};
    nvtxPayloadData_t begin = {schema, sizeof first, &first},
                      end = {schema, sizeof second, &second};
    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(NULL, "kept");
    nvtxPayloadData_t kept = {
        SCHEMA(STATIC, 0, {FLAG(EVENT_MESSAGE), TYPE(NVTX_REGISTERED_STRING_HANDLE)}),
        sizeof(void *), &handle};
    REQUIRE(nvtxDomainIsEnabled(NULL));
    REQUIRE(nvtxRangePushPayload(NULL, &begin, 1) == 0 &&
            nvtxRangePushPayload(NULL, &kept, 1) == 1);
    REQUIRE(nvtxRangePop() == 1 && nvtxRangePopPayload(NULL, &end, 1) == 0);
    nvtxRangeEndPayload(NULL, nvtxRangeStartPayload(NULL, &begin, 1), &end, 1);
    nvtxMarkPayload(NULL, &begin, 1);
    nvtxRangePushPayload(NULL, &begin, 1);
    nvtxEventSubmit(NULL, &begin, 1);
}

static void bad(void)
{
    uint8_t data[] = {200, 2, 3, 4};
    RANGE("unknown", 1 << 25, data);
    RANGE("short", SCHEMA(STATIC, 0, {0, TYPE(UINT64), "a"}), data);
    RANGE("long array",
          SCHEMA(DYNAMIC, 0, {0, TYPE(UINT8), "n"}, {FLAG(ARRAY_LENGTH_INDEX), TYPE(UINT8), "a"}),
          data);
    RANGE("no end", SCHEMA(DYNAMIC, 0, {FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "a"}), data);
    RANGE("no member",
          SCHEMA(UNION_WITH_INTERNAL_SELECTOR, 0, {0, TYPE(UNION_SELECTOR)}, {0, TYPE(INT8)}),
          data);
    RANGE("no type", SCHEMA(DYNAMIC, 0, {0, 999, "a"}), data);
    RANGE("one unknown",
          SCHEMA(STATIC, 4, {0, TYPE(UINT8), "a"}, {0, 1 << 25, "b", .offset = 1},
                 {0, TYPE(UINT8), "c", .offset = 3}),
          data);
    nvtxPayloadSchemaAttr_t loop =
        schema_of(NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 0, ENTRIES({0, 1 << 24, "self"}));
    loop.fieldMask |= NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID, loop.schemaId = 1 << 24;
    RANGE("contains itself", register_schema(loop), data);
    attach("no size", &(nvtxPayloadData_t){1 << 25, SIZE_MAX, data}, 1);
}

/* Compiling the first by recursion would overflow the stack. In the second, pointers lead to 500
 * elements at each of 8 levels. */
static void endless(void)
{
    uint64_t schema = TYPE(UINT8), cells[500];
    for (int i = 0; i < 100000; i++)
        schema = SCHEMA(STATIC, 0, {0, schema, "inner"});
    range("nested", schema, "\1", 1);

    schema = TYPE(UINT8);
    for (int i = 0; i < 8; i++)
        schema = SCHEMA(STATIC, 0,
                        {FLAG(POINTER) | FLAG(ARRAY_FIXED_SIZE) | FLAG(HIDE), schema, "next", NULL,
                         COUNT_OF(cells)});
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        cells[i] = (uintptr_t)cells;
    attach("pointers",
           (nvtxPayloadData_t[]){{schema, sizeof *cells, cells},
                                 {NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED, sizeof cells, cells}},
           2);
}

static uint64_t below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 33) % limit;
}

static void random_schemas(void)
{
    static const uint8_t types[] = {1,  3,  5,  12, 12, 12, 18, 20, 21,  23,
                                    24, 32, 33, 42, 69, 75, 77, 80, 100, 99};
    uint64_t last = 0;
    for (int round = 0; round < 20000; round++) {
        nvtxPayloadSchemaEntry_t entries[4] = {0};
        for (size_t i = 0; i < COUNT_OF(entries); i++)
            entries[i] = (nvtxPayloadSchemaEntry_t){
                (below(3) ? 0 : below(8) << 4) | (below(4) ? 0 : below(1 << 11) & ~0xf0U),
                below(4) ? types[below(sizeof types)] : last - below(3),
                "f",
                NULL,
                below(50) ? below(4) : UINT64_MAX >> below(64),
                below(4) ? 0 : below(40)};
        last = register_schema(
            schema_of(1 + below(4), below(4) ? 0 : below(64), entries, 1 + below(4)));
        uint8_t data[96];
        for (size_t i = 0; i < sizeof data; i++)
            data[i] = (uint8_t)(below(2) ? 0 : below(below(4) ? 4 : 256));
        range("random", last, data, below(sizeof data));
    }
}

/* The header of 2021 has two slots, a shorter schema, and other numbers for deep copies, colours
 * and times. This starts the extension as it does. */
static void header_of_2021(void)
{
    nvtxInitialize(NULL);
    intptr_t slots[4] = {0};
    nvtxExtModuleSegment_t segment = {0, 2, slots + 1};
    nvtxExtModuleInfo_t module = {NVTX_VERSION, sizeof module, 2, 0x0103, 1, &segment, NULL, NULL};
    NvtxExtInitializeInjectionFunc_t initialize;
    *(void **)&initialize = dlsym(dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_LAZY),
                                  "InitializeInjectionNvtxExtension");
    REQUIRE(initialize(&module) && !slots[0] && slots[1] && slots[2] && !slots[3]);
    uint64_t (*register_old)(nvtxDomainHandle_t, const void *);
    memcpy(&register_old, &slots[1], sizeof register_old);

    nvtxPayloadSchemaAttr_t schema =
        schema_of(NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 0,
                  ENTRIES({1 << 9, TYPE(CSTRING), "deep"}, {0, 92, "color"}, {0, 90, "category"},
                          {0, 128, "time"}));
    void *shorter = malloc(72);
    REQUIRE(shorter);
    struct {
        const char *deep;
        uint32_t color, category;
        uint64_t time;
    } value = {"copied", 0xff0000ff, 3, 4};
    RANGE("old", register_old(NULL, memcpy(shorter, &schema, 72)), value);
    free(shorter);
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(fixed),          SCENARIO(nested), SCENARIO(dynamic), SCENARIO(unions),
        SCENARIO(pointers),       SCENARIO(events), SCENARIO(bad),     SCENARIO(random_schemas),
        SCENARIO(header_of_2021), SCENARIO(endless)};
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
