/* The input is a program's calls of NVTX's payload extension, as varints. What the collector makes
 * of them goes to the reader, which must also get through layouts that no collector would write. */
#include "annotations/nvtx/nvtx.h"
#include "tests/fuzz/collector_double.h"
#include "tests/fuzz/fuzz.h"
#include "trace/chunk.h"

enum step {
    STEP_SCHEMA,
    STEP_ENUM,
    STEP_EVENT,
    STEP_SPOIL_NOTE,
    STEPS
};

enum {
    STEPS_MAX = 64,
    LIST_MAX = 80,
    PAYLOADS_MAX = 4,
    OWN_IDS = 8,
    TERMINATED_MAX = 64 << 10
};

/* Most short numbers are predefined types, and a few are the ids that schemas are given here. */
static uint64_t get_type(struct reader *in)
{
    uint64_t type = get_varint(in);
    return type - 120 < OWN_IDS ? NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + type - 120 : type;
}

static uint64_t get_id(struct reader *in)
{
    return NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + get_varint(in) % OWN_IDS;
}

static const char *get_name(struct reader *in)
{
    static const char *const usual[] = {NULL, "", "a", "int32", "uint8", "float64", "str32"};
    uint64_t choice = get_varint(in);
    if (choice < COUNT_OF(usual))
        return usual[choice];
    return memset(collector_keep(choice % 512 + 1), 'n', choice % 512);
}

static void register_schema(struct reader *in)
{
    enum nvtx_dialect dialect = (enum nvtx_dialect)(get_varint(in) % (DIALECT_CURRENT + 1));
    nvtxPayloadSchemaAttr_t schema = {.schemaId = get_id(in)};
    schema.fieldMask = ~get_varint(in) | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID;
    schema.type = get_varint(in);
    schema.payloadStaticSize = get_varint(in);
    schema.packAlign = get_varint(in);
    schema.numEntries = get_varint(in) % LIST_MAX;
    nvtxPayloadSchemaEntry_t *entries = allocate(schema.numEntries, sizeof *entries);
    for (size_t i = 0; i < schema.numEntries; i++) {
        entries[i].type = get_type(in);
        entries[i].flags = get_varint(in);
        entries[i].name = get_name(in);
        entries[i].arrayOrUnionDetail = get_varint(in);
        entries[i].offset = get_varint(in);
    }
    schema.entries = entries;
    nvtx_schema_register(NULL, &schema, dialect);
    free(entries);
}

static void register_enum(struct reader *in)
{
    nvtxPayloadEnumAttr_t constants = {.schemaId = get_id(in)};
    constants.fieldMask = ~get_varint(in) | NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID;
    constants.sizeOfEnum = get_varint(in);
    constants.numEntries = get_varint(in) % LIST_MAX;
    nvtxPayloadEnum_t *entries = allocate(constants.numEntries, sizeof *entries);
    for (size_t i = 0; i < constants.numEntries; i++) {
        entries[i].name = get_name(in);
        entries[i].value = get_varint(in);
        entries[i].isFlag = (int8_t)(get_varint(in) % 2);
    }
    constants.entries = entries;
    nvtx_enum_register(NULL, &constants);
    free(entries);
}

/* One that leaves its size to the collector has the room that its schema, or a text, needs. */
static nvtxPayloadData_t get_payload(struct reader *in)
{
    nvtxPayloadData_t payload = {.schemaId = get_type(in)};
    uint64_t how = get_varint(in);
    struct bytes content = get_sized(in);
    const struct nvtx_form *form = nvtx_form_of(NULL, payload.schemaId);
    size_t room = payload.size = content.size + how / 4 % TERMINATED_MAX;
    if (how % 4 == 1 && !(form && form->size > TERMINATED_MAX)) {
        payload.size = SIZE_MAX;
        room = MAX(room + 2 * sizeof(uint32_t), form ? form->size : 0);
    }
    uint8_t *data = collector_keep(room);
    put_bytes(data, content);
    payload.payload = how == 2 ? NULL : data;
    return payload;
}

/* A word of 0xadd0 and a small number becomes the address of that payload, plus what follows. */
static void link_payloads(const nvtxPayloadData_t *payloads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t *words = (uint64_t *)payloads[i].payload;
        for (size_t w = 0; words && payloads[i].size != SIZE_MAX && w < payloads[i].size / 8; w++)
            if ((words[w] & 0xfff0) == 0xadd0)
                words[w] = (uintptr_t)payloads[words[w] % count].payload + (words[w] >> 16);
    }
}

static void record_event(struct reader *in, struct annotated_thread *thread)
{
    nvtxPayloadData_t payloads[PAYLOADS_MAX];
    size_t count = 1 + get_varint(in) % PAYLOADS_MAX;
    for (size_t i = 0; i < count; i++)
        payloads[i] = get_payload(in);
    link_payloads(payloads, count);
    nvtx_add_payloads(&(struct nvtx_event){.thread = thread}, payloads, count);
    REQUIRE(thread->details.size <= DETAILS_MAX);
}

/* The collector numbers its layouts on from one input to the next. These count from 1 again. */
static uint64_t first_layout = 1, next_layout = 1;

static void renumber(uint64_t *id)
{
    *id -= *id >= first_layout ? first_layout - 1 : 0;
}

static struct buffer renumbered(struct bytes attributes)
{
    struct buffer out = {0};
    struct reader in = reader_of(attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        struct reader rest = reader_of(attribute.payload);
        if (attribute.type != ATTRIBUTE_PAYLOAD)
            continue;
        uint64_t id = get_varint(&rest);
        renumber(&id);
        uint8_t digits[VARINT_MAX];
        size_t id_size = (size_t)(put_varint(digits, id) - digits);
        buffer_append_varint(&out, ATTRIBUTE_PAYLOAD);
        buffer_append_varint(&out, id_size + reader_left(&rest));
        buffer_append(&out, digits, id_size);
        buffer_append(&out, rest.at, reader_left(&rest));
    }
    REQUIRE(!in.failed);
    return out;
}

static void read_back(struct bytes attributes, struct reader spoils)
{
    for (size_t i = 0; i < collector_notes.count; i++) {
        uint64_t *fields = collector_notes.items[i].fields;
        next_layout = MAX(next_layout, fields[FIELD_LAYOUT] + 1);
        renumber(&fields[FIELD_LAYOUT]);
        renumber(&fields[FIELD_INNER]);
    }
    while (collector_notes.count && reader_left(&spoils)) {
        uint64_t *fields =
            collector_notes.items[get_varint(&spoils) % collector_notes.count].fields;
        uint64_t *field = &fields[get_varint(&spoils) % FIELD_FIELDS];
        *field = get_varint(&spoils);
    }
    struct trace *trace = trace_create(0);
    struct process_index contents = {.trace = trace};
    for (size_t i = 0; i < collector_notes.count; i++) {
        struct note note = {.blob = buffer_bytes(&collector_notes.items[i].blob)};
        memcpy(note.fields, collector_notes.items[i].fields, sizeof note.fields);
        layouts_load_field(&contents, &note);
    }
    struct trace_cursor *cursor = trace_cursor_create(trace);
    struct buffer string = renumbered(attributes);
    cursor->packed_size = string.size;
    *ARRAY_ADD(cursor->strings) = bytes_of("", 0);
    *ARRAY_ADD(cursor->strings) = buffer_bytes(&string);
    chunk_expand_payloads(cursor, &(struct trace_process){.contents = &contents});
    struct reader in = reader_of(cursor->strings.items[1]);
    for (struct attribute attribute; attribute_next(&in, &attribute);)
        ;
    REQUIRE(!in.failed);
    buffer_free(&string);
    trace_cursor_destroy(cursor);
    layouts_free(&contents);
    trace_close(trace);
    first_layout = next_layout;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader in = reader_of(bytes_of(data, size));
    struct annotated_thread thread = {0};
    struct buffer spoils = {0};
    for (int i = 0; i < STEPS_MAX && reader_left(&in); i++) {
        uint64_t step = get_varint(&in) % STEPS;
        if (step == STEP_SCHEMA)
            register_schema(&in);
        else if (step == STEP_ENUM)
            register_enum(&in);
        else if (step == STEP_EVENT)
            record_event(&in, &thread);
        for (int word = 0; step == STEP_SPOIL_NOTE && word < 3; word++)
            buffer_append_varint(&spoils, get_varint(&in));
    }
    read_back(buffer_bytes(&thread.details), reader_of(buffer_bytes(&spoils)));
    FREE_ALL(thread.details.data, thread.name.data, spoils.data);
    collector_forget();
    return 0;
}
