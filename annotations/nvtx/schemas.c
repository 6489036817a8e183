/* Turns schemas into layouts. That waits for a schema's first use, since programs register the
 * types that it names in any order. */
#include <float.h>
#include <stdio.h>

#include "annotations/nvtx/nvtx.h"

enum {
    ENTRIES_MAX = 4096,
    NESTING_MAX = 32, /* compiling and noting recurse, on the program's stack */
    SIZE_MAX_BYTES = 1 << 30,
    TYPE_ENUM = 100, /* beside NVTX's schema types */
    ARRAY_KIND_MASK = 7 << 4,
    DEEP_COPY_2021 = 1 << 9,
    PLACE_FLAGS = FIELD_POINTS | FIELD_FROM_BASE | FIELD_FROM_HERE
};

#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name

struct schema {
    struct nvtx_form form;
    _Atomic bool compiled;
    bool compiling;
    unsigned nesting; /* the most schemas that lie one within another inside it */
    const struct label *domain;
    enum nvtx_dialect dialect;
    uint64_t type, declared_size, pack, align;
    struct layout members;
    nvtxPayloadSchemaEntry_t entries[]; /* as many as it has members; their names are labels' */
};

static const char schema_kind[] = "NVTX schema", name_kind[] = "NVTX field";

/* ---- Predefined types ----------------------------------------------------------------------- */

struct scalar {
    uint8_t kind, size;
    uint16_t flags;
};

#define C_TYPE(name, type) \
    [TYPE(name)] = {(type) - 1 < 1 ? FIELD_SIGNED : FIELD_UNSIGNED, sizeof(type), 0}

static struct scalar scalar_of(uint64_t type, enum nvtx_dialect dialect)
{
    static const struct scalar scalars[] = {
        C_TYPE(CHAR, char), C_TYPE(UCHAR, unsigned char), C_TYPE(SHORT, short),
        C_TYPE(USHORT, unsigned short), C_TYPE(INT, int), C_TYPE(UINT, unsigned),
        C_TYPE(LONG, long), C_TYPE(ULONG, unsigned long), C_TYPE(LONGLONG, long long),
        C_TYPE(ULONGLONG, unsigned long long), C_TYPE(INT8, int8_t), C_TYPE(UINT8, uint8_t),
        C_TYPE(INT16, int16_t), C_TYPE(UINT16, uint16_t), C_TYPE(INT32, int32_t),
        C_TYPE(UINT32, uint32_t), C_TYPE(INT64, int64_t), C_TYPE(UINT64, uint64_t),
        C_TYPE(SIZE, size_t), C_TYPE(INT128, __int128), C_TYPE(UINT128, unsigned __int128),
        C_TYPE(CATEGORY, uint32_t), C_TYPE(SCOPE_ID, uint64_t), C_TYPE(PID_UINT32, uint32_t),
        C_TYPE(PID_UINT64, uint64_t), C_TYPE(TID_UINT32, uint32_t), C_TYPE(TID_UINT64, uint64_t),
        [TYPE(FLOAT)] = {FIELD_FLOAT, 4, 0}, [TYPE(DOUBLE)] = {FIELD_FLOAT, 8, 0},
        [TYPE(LONGDOUBLE)] = {LDBL_MANT_DIG == 64 ? FIELD_X87 : FIELD_FLOAT, 16, 0},
        [TYPE(FLOAT16)] = {FIELD_FLOAT, 2, 0}, [TYPE(FLOAT32)] = {FIELD_FLOAT, 4, 0},
        [TYPE(FLOAT64)] = {FIELD_FLOAT, 8, 0}, [TYPE(FLOAT128)] = {FIELD_FLOAT, 16, 0},
        [TYPE(BF16)] = {FIELD_BFLOAT16, 2, 0}, [TYPE(TF32)] = {FIELD_FLOAT, 4, 0},
        [TYPE(ADDRESS)] = {FIELD_ADDRESS, 8, 0}, [TYPE(BYTE)] = {FIELD_BYTES, 1, 0},
        [TYPE(WCHAR)] = {FIELD_TEXT, sizeof(wchar_t), 0}, [TYPE(CHAR8)] = {FIELD_TEXT, 1, 0},
        [TYPE(CHAR16)] = {FIELD_TEXT, 2, 0}, [TYPE(CHAR32)] = {FIELD_TEXT, 4, 0},
        [TYPE(CSTRING)] = {FIELD_TEXT, 1, 0}, [TYPE(CSTRING_UTF8)] = {FIELD_TEXT, 1, 0},
        [TYPE(CSTRING_UTF16)] = {FIELD_TEXT, 2, 0}, [TYPE(CSTRING_UTF32)] = {FIELD_TEXT, 4, 0},
        [TYPE(COLOR_ARGB)] = {FIELD_UNSIGNED, 4, FIELD_IS_COLOR},
        [TYPE(NVTX_REGISTERED_STRING_HANDLE)] = {FIELD_HANDLE, 8, 0},
        /* The header gives it no size. The low byte serves for a selector of any. */
        [TYPE(UNION_SELECTOR)] = {FIELD_UNSIGNED, 1, FIELD_SELECTS}};

    if (dialect == DIALECT_2021) {
        if (type >= 61 && type <= 68) /* normalised numbers, shown as they are stored */
            return scalars[TYPE(INT8) + type - 61];
        if (type >= 90 && type <= 92) /* category, colour type and colour */
            return scalars[type == 92 ? TYPE(COLOR_ARGB) : TYPE(UINT32)];
        if (type >= 128 && type <= 224) /* timestamps */
            return scalars[TYPE(UINT64)];
    }
    if (dialect == DIALECT_2024 && (type == TYPE(COLOR_ARGB) || type == TYPE(SCOPE_ID)))
        return scalars[TYPE(UINT32)];
    return type < COUNT_OF(scalars) ? scalars[type] : (struct scalar){0};
}

static bool is_string(uint64_t type)
{
    return type >= TYPE(CSTRING) && type <= TYPE(CSTRING_UTF32);
}

/* ---- Registering ---------------------------------------------------------------------------- */

uint64_t nvtx_choose_id(uint64_t wanted)
{
    static _Atomic uint64_t next = NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;
    bool own = wanted >= NVTX_PAYLOAD_SCHEMA_ID_STATIC_START &&
               wanted < NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;
    return own ? wanted : next++;
}

static const char *kept_name(const char *name)
{
    return label_get(
               &(struct label_key){.kind = name_kind, .text = recorder_text(name, TANDEM_STRLEN)})
        ->text;
}

/* One with no members is bad. */
static struct schema *create(const struct label *domain, uint64_t type, size_t count)
{
    count = count <= ENTRIES_MAX ? count : 0;
    struct schema *schema = collector_keep(sizeof *schema + count * sizeof schema->entries[0]);
    struct payload_field *fields = schema ? collector_keep(count * sizeof *fields) : NULL;
    if (!fields)
        return NULL;
    schema->domain = domain;
    schema->type = type;
    schema->dialect = DIALECT_CURRENT;
    schema->members.members = (struct payload_layout){fields, count};
    return schema;
}

static uint64_t publish(struct schema *schema, uint64_t id)
{
    if (!schema)
        return 0;
    struct label_key key = nvtx_id_key(schema_kind, schema->domain, id);
    struct label *label = label_get(&key);
    if (label_is_real(label))
        label->data = schema;
    return id;
}

/* Callers leave garbage in the fields that their mask leaves out. */
#define GIVEN(mask_bit, field) (attributes->fieldMask & (mask_bit) ? attributes->field : 0)

uint64_t nvtx_schema_register(const struct label *domain, const nvtxPayloadSchemaAttr_t *attributes,
                              enum nvtx_dialect dialect)
{
    if (!attributes)
        return 0;
    const nvtxPayloadSchemaEntry_t *entries =
        GIVEN(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES, entries);
    size_t count = entries ? GIVEN(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES, numEntries) : 0;
    uint64_t type = GIVEN(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE, type);
    bool known = type && type <= NVTX_PAYLOAD_SCHEMA_TYPE_UNION_WITH_INTERNAL_SELECTOR;
    struct schema *schema = create(domain, known ? type : 0, known ? count : 0);
    if (!schema)
        return 0;
    schema->dialect = dialect;
    schema->pack = GIVEN(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT, packAlign);
    if (type != NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC)
        schema->declared_size =
            GIVEN(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE, payloadStaticSize);
    for (size_t i = 0; entries && i < schema->members.members.count; i++) {
        schema->entries[i] = entries[i];
        schema->entries[i].name = kept_name(entries[i].name);
    }
    return publish(schema,
                   nvtx_choose_id(GIVEN(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID, schemaId)));
}

uint64_t nvtx_enum_register(nvtxDomainHandle_t domain, const nvtxPayloadEnumAttr_t *attributes)
{
    if (!attributes)
        return 0;
    const nvtxPayloadEnum_t *values = GIVEN(NVTX_PAYLOAD_ENUM_ATTR_FIELD_ENTRIES, entries);
    struct schema *schema =
        create(nvtx_domain(domain), TYPE_ENUM,
               values ? GIVEN(NVTX_PAYLOAD_ENUM_ATTR_FIELD_NUM_ENTRIES, numEntries) : 0);
    if (!schema)
        return 0;
    schema->declared_size = GIVEN(NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE, sizeOfEnum);
    for (size_t i = 0; values && i < schema->members.members.count; i++)
        schema->members.members.fields[i] =
            (struct payload_field){{[FIELD_KIND] = values[i].isFlag ? FIELD_BITS : FIELD_CONSTANT,
                                    [FIELD_COUNT] = values[i].value},
                                   kept_name(values[i].name),
                                   NULL};
    return publish(schema, nvtx_choose_id(GIVEN(NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID, schemaId)));
}

/* ---- Compiling ------------------------------------------------------------------------------ */

static struct schema *find(const struct label *domain, uint64_t id);

static uint64_t round_up(uint64_t size, uint64_t align)
{
    return (size + align - 1) / align * align;
}

static bool is_union(const struct schema *schema)
{
    return schema->type == NVTX_PAYLOAD_SCHEMA_TYPE_UNION ||
           schema->type == NVTX_PAYLOAD_SCHEMA_TYPE_UNION_WITH_INTERNAL_SELECTOR;
}

static void translate_flags(const struct schema *schema, const nvtxPayloadSchemaEntry_t *entry,
                            uint64_t *is)
{
    static const uint8_t repeats[8] = {REPEAT_ONCE,     REPEAT_FIXED,      REPEAT_TO_ZERO,
                                       REPEAT_BY_FIELD, REPEAT_BY_PAYLOAD, UINT8_MAX,
                                       UINT8_MAX,       UINT8_MAX};
    uint64_t flags = entry->flags;
    if (schema->dialect == DIALECT_2021)
        flags = (flags & ~(uint64_t)(DEEP_COPY_2021 | FLAG(DEEP_COPY))) |
                (flags & DEEP_COPY_2021 ? FLAG(DEEP_COPY) : 0);
    bool names =
        flags & FLAG(EVENT_MESSAGE) && (is_string(entry->type) || is[FIELD_KIND] == FIELD_HANDLE);
    is[FIELD_REPEAT] = repeats[(flags & ARRAY_KIND_MASK) >> 4];
    is[FIELD_COUNT] = entry->arrayOrUnionDetail;
    is[FIELD_FLAGS] |= (flags & FLAG(POINTER) ? FIELD_POINTS : 0) |
                       (flags & FLAG(OFFSET_FROM_BASE) ? FIELD_FROM_BASE : 0) |
                       (flags & FLAG(OFFSET_FROM_HERE) ? FIELD_FROM_HERE : 0) |
                       (flags & FLAG(DEEP_COPY) ? FIELD_DEEP : 0) |
                       (flags & FLAG(HIDE) ? FIELD_HIDDEN : 0) | (names ? FIELD_IS_NAME : 0);
}

/* A string's flags and length mean something else than an array's do. */
static void translate_string(struct payload_field *field)
{
    uint64_t *is = field->is, length = is[FIELD_COUNT];
    if (is[FIELD_REPEAT] == REPEAT_ONCE) {
        is[FIELD_REPEAT] = length ? REPEAT_FIXED : REPEAT_TO_ZERO;
        is[FIELD_FLAGS] |= length || is[FIELD_FLAGS] & PLACE_FLAGS ? 0 : FIELD_POINTS;
    } else if (is[FIELD_REPEAT] == REPEAT_TO_ZERO && length) {
        struct layout *one =
            layout_of_field(&(struct payload_field){{[FIELD_KIND] = FIELD_TEXT,
                                                     [FIELD_SIZE] = is[FIELD_SIZE],
                                                     [FIELD_REPEAT] = REPEAT_FIXED,
                                                     [FIELD_COUNT] = MIN(length, SIZE_MAX_BYTES)},
                                                    "",
                                                    NULL});
        field->inner = one ? &one->members : NULL;
        is[FIELD_KIND] = FIELD_RECORD;
        is[FIELD_COUNT] = is[FIELD_SIZE];
        is[FIELD_SIZE] *= MIN(length, SIZE_MAX_BYTES);
        return;
    }
    if (is[FIELD_REPEAT] == REPEAT_TO_ZERO)
        is[FIELD_COUNT] = is[FIELD_SIZE];
}

/* An entry of an unknown type is shown as bytes, if the next offset tells how many it has. */
static uint64_t room_of_unknown(const struct schema *schema, size_t index)
{
    uint64_t offset = schema->entries[index].offset, end = schema->declared_size;
    size_t count = schema->members.members.count;
    if (schema->type != NVTX_PAYLOAD_SCHEMA_TYPE_STATIC || (index && !offset) ||
        (index + 1 < count && !schema->entries[index + 1].offset))
        return 0;
    for (size_t i = 0; i < count; i++)
        if (schema->entries[i].offset > offset && (!end || schema->entries[i].offset < end))
            end = schema->entries[i].offset;
    return end > offset ? end - offset : 0;
}

/* NVIDIA's Python module wraps each value in a schema of one entry, which it names after the NumPy
 * type. That entry, which stands for the whole of `inner`, or NULL. */
static const struct payload_field *numpy_value(const struct schema *inner)
{
    static const char *const types[] = {"int", "uint", "float", "str", "bytes"};
    const struct payload_field *field = inner->members.members.fields;
    if (inner->type != NVTX_PAYLOAD_SCHEMA_TYPE_STATIC || inner->members.members.count != 1 ||
        inner->form.needs_decoding || field->inner || field->is[FIELD_FLAGS] ||
        field->is[FIELD_OFFSET] || inner->form.least_size != inner->form.size)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%u", types[i], 8 * (unsigned)inner->form.size);
        if (!strcmp(name, field->name))
            return field;
    }
    return NULL;
}

/* Fills in all but its place. Returns its alignment, or 0 if it is bad. */
static uint64_t translate(struct schema *schema, size_t index)
{
    const nvtxPayloadSchemaEntry_t *entry = &schema->entries[index];
    struct payload_field *field = &schema->members.members.fields[index];
    struct scalar scalar = scalar_of(entry->type, schema->dialect);
    struct schema *inner = entry->type < NVTX_PAYLOAD_SCHEMA_ID_STATIC_START
                               ? NULL
                               : find(schema->domain, entry->type);
    uint64_t *is = field->is, align = scalar.size;
    *field = (struct payload_field){
        {[FIELD_KIND] = scalar.kind, [FIELD_SIZE] = scalar.size, [FIELD_FLAGS] = scalar.flags},
        entry->name,
        NULL};
    if (!*field->name && schema->members.members.count > 1) {
        char name[16];
        snprintf(name, sizeof name, "field%u", (unsigned)index);
        field->name = kept_name(name);
    }
    if (inner && inner->compiled && inner->align && inner->nesting < NESTING_MAX) {
        schema->nesting = MAX(schema->nesting, inner->nesting + 1);
        is[FIELD_KIND] = inner->type == TYPE_ENUM                        ? FIELD_SIGNED
                         : inner->type == NVTX_PAYLOAD_SCHEMA_TYPE_UNION ? FIELD_UNION
                                                                         : FIELD_RECORD;
        is[FIELD_SIZE] = inner->form.size;
        field->inner = &inner->members.members;
        align = inner->align;
        schema->form.needs_decoding |= inner->form.needs_decoding;
        schema->form.needs_process |= inner->form.needs_process;
    } else if (!scalar.kind) {
        is[FIELD_KIND] = FIELD_BYTES, is[FIELD_SIZE] = 1, is[FIELD_REPEAT] = REPEAT_FIXED;
        is[FIELD_COUNT] = room_of_unknown(schema, index);
        tandem_recorder_problem(0, "an NVTX schema has an entry of an unknown or bad type",
                                is[FIELD_COUNT] > 0);
        return is[FIELD_COUNT] > 0;
    }
    translate_flags(schema, entry, is);
    if (is_string(entry->type))
        translate_string(field);
    else if (is[FIELD_REPEAT] == REPEAT_TO_ZERO)
        is[FIELD_COUNT] = is[FIELD_SIZE];
    const struct payload_field *value =
        is[FIELD_KIND] == FIELD_RECORD && inner ? numpy_value(inner) : NULL;
    if (value && !(value->is[FIELD_REPEAT] && is[FIELD_REPEAT])) {
        field->inner = NULL;
        is[FIELD_KIND] = value->is[FIELD_KIND], is[FIELD_SIZE] = value->is[FIELD_SIZE];
        if (!is[FIELD_REPEAT])
            is[FIELD_REPEAT] = value->is[FIELD_REPEAT], is[FIELD_COUNT] = value->is[FIELD_COUNT];
    }
    if (entry->type == TYPE(CHAR) && is[FIELD_REPEAT])
        is[FIELD_KIND] = FIELD_TEXT;

    bool handle = is[FIELD_KIND] == FIELD_HANDLE && !(is[FIELD_FLAGS] & FIELD_IS_NAME);
    schema->form.needs_process |=
        is[FIELD_FLAGS] & FIELD_POINTS || handle || is[FIELD_REPEAT] == REPEAT_BY_PAYLOAD;
    schema->form.needs_decoding |=
        is[FIELD_FLAGS] & ~(uint64_t)FIELD_HIDDEN || is[FIELD_REPEAT] > REPEAT_FIXED;
    if (is[FIELD_KIND] == FIELD_UNION && is[FIELD_REPEAT])
        return 0;
    align = is[FIELD_FLAGS] & PLACE_FLAGS ? sizeof(void *) : align;
    return schema->pack ? MIN(align, schema->pack) : align;
}

/* The bytes that a field takes, or UINT64_MAX if that varies. */
static uint64_t room_of(const struct payload_field *field)
{
    const uint64_t *is = field->is;
    if (is[FIELD_FLAGS] & PLACE_FLAGS)
        return sizeof(void *);
    if (!is[FIELD_SIZE] || is[FIELD_REPEAT] > REPEAT_FIXED)
        return UINT64_MAX;
    return MIN(is[FIELD_SIZE], SIZE_MAX_BYTES) *
           (is[FIELD_REPEAT] ? MIN(is[FIELD_COUNT], SIZE_MAX_BYTES) : 1);
}

/* Where a union's members are if they give no offset: after a selector that comes first. */
static uint64_t members_offset(const struct schema *schema)
{
    for (size_t i = 0; i < schema->members.members.count; i++)
        if (schema->entries[i].type == TYPE(UNION_SELECTOR) && !schema->entries[i].offset)
            return schema->align;
    return 0;
}

static bool lay_out(struct schema *schema)
{
    struct payload_layout *members = &schema->members.members;
    for (size_t i = 0; i < members->count; i++) {
        uint64_t align = translate(schema, i);
        if (!align || schema->entries[i].offset > SIZE_MAX_BYTES)
            return false;
        members->fields[i].is[FIELD_ALIGN] = align;
        schema->align = MAX(schema->align, align);
    }
    uint64_t end = 0, most = 0; /* `end` is UINT64_MAX once it varies */
    bool varies = false;
    for (size_t i = 0; i < members->count; i++) {
        uint64_t *is = members->fields[i].is, offset = schema->entries[i].offset;
        uint64_t room = room_of(&members->fields[i]);
        if (!offset && is_union(schema))
            offset = is[FIELD_FLAGS] & FIELD_SELECTS ? 0 : members_offset(schema);
        else if (!offset && end == UINT64_MAX)
            continue;
        else if (!offset)
            offset = round_up(end, is[FIELD_ALIGN]);
        is[FIELD_OFFSET] = offset, is[FIELD_ALIGN] = 0;
        varies |= room == UINT64_MAX;
        end = room == UINT64_MAX ? room : offset + room;
        most = MAX(most, room == UINT64_MAX ? offset : end);
        if (most > SIZE_MAX_BYTES)
            return false;
    }
    schema->form.least_size = most;
    schema->form.needs_decoding |= varies || is_union(schema);
    schema->form.size = schema->declared_size ? schema->declared_size
                        : varies              ? 0
                                              : round_up(most, MAX(schema->align, 1));
    return members->count && (!schema->form.size || schema->form.size >= most);
}

static void compile_enum(struct schema *schema)
{
    uint64_t size = schema->declared_size ? schema->declared_size : sizeof(int);
    struct schema *alone = size <= 8 && !(size & (size - 1)) ? create(NULL, 0, 1) : NULL;
    if (!alone)
        return;
    *alone->members.members.fields = (struct payload_field){
        {[FIELD_KIND] = FIELD_SIGNED, [FIELD_SIZE] = size}, "", &schema->members.members};
    schema->form = (struct nvtx_form){.layout = &alone->members, .size = size, .least_size = size};
    schema->align = size;
}

/* A bad schema is left with no alignment. One that contains itself meets itself uncompiled. */
static __attribute__((noinline)) void compile(struct schema *schema)
{
    static unsigned depth;
    collector_lock();
    if (!schema->compiled && !schema->compiling && depth <= NESTING_MAX) {
        depth++;
        schema->compiling = true;
        if (schema->type == TYPE_ENUM)
            compile_enum(schema);
        else if (!lay_out(schema))
            schema->align = 0;
        else if (schema->type != NVTX_PAYLOAD_SCHEMA_TYPE_UNION) /* which needs a selector */
            schema->form.layout = &schema->members;
        schema->compiled = true;
        depth--;
    }
    collector_unlock();
}

/* As a whole payload, a predefined type has a schema of one entry, and a string is the text. */
static __attribute__((noinline)) struct schema *define_predefined(const struct label *domain,
                                                                  uint64_t id)
{
    bool text = is_string(id), raw = id == NVTX_TYPE_PAYLOAD_SCHEMA_RAW;
    struct scalar scalar = scalar_of(raw ? TYPE(BYTE) : id, DIALECT_CURRENT);
    struct schema *schema = scalar.kind ? create(domain, NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, 1) : NULL;
    if (!schema)
        return NULL;
    *schema->entries = (nvtxPayloadSchemaEntry_t){.type = id, .name = ""};
    if (text || raw) {
        *schema->members.members.fields = (struct payload_field){{[FIELD_KIND] = scalar.kind,
                                                                  [FIELD_SIZE] = scalar.size,
                                                                  [FIELD_REPEAT] = REPEAT_TO_END},
                                                                 raw ? "bytes" : "",
                                                                 NULL};
        schema->form.layout = &schema->members;
        schema->compiled = true;
    }
    publish(schema, id);
    return schema;
}

static struct schema *find(const struct label *domain, uint64_t id)
{
    struct label_key key = nvtx_id_key(schema_kind, domain, id);
    const struct label *label = label_find(&key);
    struct schema *schema = label ? label->data : NULL;
    if (TANDEM_UNLIKELY(!schema) && id < NVTX_PAYLOAD_SCHEMA_ID_STATIC_START)
        schema = define_predefined(domain, id);
    if (schema && TANDEM_UNLIKELY(!schema->compiled))
        compile(schema);
    return schema;
}

const struct nvtx_form *nvtx_form_of(const struct label *domain, uint64_t id)
{
    const struct schema *schema = find(domain, id);
    return schema ? &schema->form : NULL;
}
