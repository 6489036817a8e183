/* Changes a trace where it means something, and packs it again with checksums that hold. The
 * inputs stay real files, so a finding can be given to the command as it is. */
#include "tests/fuzz/unpacked.h"
#include "tests/support/support.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t most, unsigned seed);

typedef void mutation(struct buffer *bytes);

enum {
    SMALL_FILE = 8192,
    REPEATS = 12 /* enough to overflow a sum of times */
};

static uint64_t random_state;

static size_t below(size_t count)
{
    return count ? random_next(&random_state) % count : 0;
}

/* ---- Numbers and bytes ---------------------------------------------------------------------- */

static uint64_t changed(uint64_t value)
{
    uint64_t bit = UINT64_C(1) << below(64), guided = value;
    LLVMFuzzerMutate((uint8_t *)&guided, sizeof guided, sizeof guided);
    const uint64_t choices[] = {
        0,   below(4), below(24), value + 1,   value - 1,  value + below(4096),
        bit, bit - 1,  0 - bit,   value ^ bit, UINT64_MAX, guided};
    return choices[below(COUNT_OF(choices))];
}

/* Puts `with` in the place of `old`, which lies in `bytes`. */
static void splice(struct buffer *bytes, struct bytes old, struct bytes with)
{
    struct buffer result = {0};
    size_t before = (size_t)(old.data - bytes->data);
    buffer_append(&result, bytes->data, before);
    buffer_append(&result, with.data, with.size);
    buffer_append(&result, old.data + old.size, bytes->size - before - old.size);
    buffer_free(bytes);
    *bytes = result;
}

static struct reader read_from(struct buffer *bytes, size_t varints)
{
    buffer_room(bytes, 0);
    struct reader in = reader_of(buffer_bytes(bytes));
    while (varints--)
        get_varint(&in);
    return in;
}

static struct bytes read_since(const uint8_t *start, const struct reader *in)
{
    return bytes_of(start, (size_t)(in->at - start));
}

static void change_bytes(struct buffer *bytes)
{
    const size_t growth = 32;
    buffer_room(bytes, growth);
    bytes->size = LLVMFuzzerMutate(bytes->data, bytes->size, bytes->size + growth);
}

static void change_varint_at(struct buffer *bytes, size_t index)
{
    struct reader in = read_from(bytes, index);
    const uint8_t *start = in.at;
    uint8_t digits[VARINT_MAX], *end = put_varint(digits, changed(get_varint(&in)));
    splice(bytes, read_since(start, &in), bytes_of(digits, (size_t)(end - digits)));
}

static void change_varints(struct buffer *bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes->size; i++)
        count += bytes->data[i] < 0x80;
    if (below(4))
        change_varint_at(bytes, below(count));
    else
        change_bytes(bytes);
}

/* Changes the sized bytes that `in` is at. */
static void change_sized(struct buffer *bytes, struct reader in, mutation *change)
{
    const uint8_t *start = in.at;
    struct bytes old = get_sized(&in);
    struct buffer content = {0}, sized = {0};
    buffer_append(&content, old.data, old.size);
    change(&content);
    buffer_append_varint(&sized, content.size);
    buffer_append(&sized, content.data, content.size);
    splice(bytes, read_since(start, &in), buffer_bytes(&sized));
    FREE_ALL(content.data, sized.data);
}

/* A reader at one of a list's elements, which `pass` moves past. */
static struct reader any_element(struct buffer *list, void (*pass)(struct reader *in))
{
    struct reader in = read_from(list, 0), chosen = in;
    for (size_t count = 1; reader_left(&in); pass(&in))
        chosen = below(count++) ? chosen : in;
    return chosen;
}

/* ---- Chunks --------------------------------------------------------------------------------- */

static void skip_sized(struct reader *in)
{
    get_sized(in);
}

static void skip_attribute(struct reader *in)
{
    get_varint(in);
    get_sized(in);
}

static void skip_event(struct reader *in)
{
    for (int i = 0; i < 3; i++)
        get_varint(in);
    for (uint64_t fields = get_varint_upto(in, FORMAT_FIELDS_MAX); fields; fields--)
        get_varint(in);
}

static void change_attributes(struct buffer *attributes)
{
    struct reader in = any_element(attributes, skip_attribute);
    if (get_varint(&in) && below(4))
        change_sized(attributes, in, change_varints);
    else
        change_varints(attributes);
}

static void change_strings(struct buffer *strings)
{
    change_sized(strings, any_element(strings, skip_sized), change_attributes);
}

static void repeat_event(struct buffer *events, struct bytes event)
{
    struct buffer copies = {0};
    for (size_t count = below(4) ? 1 : REPEATS; count; count--)
        buffer_append(&copies, event.data, event.size);
    splice(events, bytes_of(any_element(events, skip_event).at, 0), buffer_bytes(&copies));
    buffer_free(&copies);
}

static void change_events(struct buffer *events)
{
    struct reader in = any_element(events, skip_event);
    const uint8_t *start = in.at;
    skip_event(&in);
    size_t choice = below(6);
    if (choice == 0)
        splice(events, read_since(start, &in), bytes_of("", 0));
    else if (choice == 1)
        repeat_event(events, read_since(start, &in));
    else
        change_varints(events);
}

static void change_chunk(struct buffer *chunk)
{
    static mutation *const sections[] = {change_strings, change_varints, change_varints,
                                         change_events};
    struct reader in = read_from(chunk, BODY_FIELDS);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct reader section = in;
        if (!below(get_sized(&in).size ? 3 : 24) || (sections[i] == change_events && below(2))) {
            change_sized(chunk, section, sections[i]);
            return;
        }
    }
    if (below(3))
        change_varints(chunk);
    else
        change_varint_at(chunk, below(BODY_FIELDS));
}

/* ---- Notes ---------------------------------------------------------------------------------- */

static void swap(struct unpacked_note *a, struct unpacked_note *b)
{
    struct unpacked_note first = *a;
    *a = *b;
    *b = first;
}

/* Each type is as likely as any other, except for chunks, which hold the most. */
static struct unpacked_note *any_note(const unpacked_trace *trace)
{
    uint64_t type = below(2) ? NOTE_CHUNK : below(NOTE_EXCHANGE + 1);
    struct unpacked_note *chosen = &trace->items[below(trace->count)];
    for (size_t i = 0, count = 1; i < trace->count; i++)
        if (trace->items[i].type == type && !below(count++))
            chosen = &trace->items[i];
    return chosen;
}

static void change_field(struct unpacked_note *note)
{
    size_t used = FORMAT_FIELDS_MAX;
    while (used > 1 && !note->fields[used - 2])
        used--;
    uint64_t *field = &note->fields[below(below(8) ? used : FORMAT_FIELDS_MAX)];
    *field = changed(*field);
}

static void change_note(unpacked_trace *trace)
{
    struct unpacked_note *note = any_note(trace), *last = &trace->items[trace->count - 1];
    size_t choice = below(24);
    if (choice == 0 && trace->count > 1) {
        unpacked_note_free(note);
        memmove(note, note + 1, (size_t)(last - note) * sizeof *note);
        trace->count--;
    } else if (choice == 1) {
        swap(note, any_note(trace));
    } else if (choice <= 3) {
        note = unpacked_add_copy(trace, *note);
        note->instance = below(4) ? note->instance : below(3);
        note->type = below(2) ? note->type : below(NOTE_EXCHANGE + 2);
        change_field(note);
    } else if (choice == 4) {
        struct unpacked_note original = *note;
        for (uint64_t i = 1, step = below(2); i <= REPEATS; i++)
            unpacked_add_copy(trace, original)->fields[0] += i * step;
    } else if (choice <= 7) {
        change_varints(&note->blob);
    } else if (choice <= 18 && note->chunk.size) {
        change_chunk(&note->chunk);
    } else {
        change_field(note);
    }
}

/* Small inputs run faster. What belongs to no process may stay, and so may large chunks. */
static void keep_one_process(unpacked_trace *trace)
{
    uint64_t instance = trace->items[below(trace->count)].instance, shared = below(2) * instance;
    size_t kept = 0, size_max = below(8) ? SMALL_FILE : SIZE_MAX;
    for (size_t i = 0; i < trace->count; i++) {
        if ((trace->items[i].instance == instance || trace->items[i].instance == shared) &&
            trace->items[i].chunk.size <= size_max)
            trace->items[kept++] = trace->items[i];
        else
            unpacked_note_free(&trace->items[i]);
    }
    trace->count = kept;
}

/* ---- Files ---------------------------------------------------------------------------------- */

/* Frees the trace. The reader opens the spools and modules that it names, so those are kept from
 * naming the machine's files. Returns 0 if it does not fit. */
static size_t pack(unpacked_trace *trace, uint8_t *out, size_t most)
{
    for (size_t i = 0; i < trace->count; i++) {
        const struct unpacked_note *note = &trace->items[i];
        for (size_t at = 0; at < note->blob.size; at++)
            if (note->blob.data[at] == '/' &&
                (note->type == NOTE_PROCESS || note->type == NOTE_MODULE))
                note->blob.data[at] = '_';
    }
    struct buffer file = unpacked_write(trace, below(4) ? SIZE_MAX : 1 + below(16), !below(4));
    size_t size = file.size <= most ? file.size : 0;
    put_bytes(out, bytes_of(file.data, size));
    buffer_free(&file);
    unpacked_free(trace);
    return size;
}

/* Changes the header of some whole block, and makes its checksum hold again. */
static void change_header(uint8_t *data, size_t size)
{
    struct block_header header;
    size_t from = below(size);
    uint8_t *block = memmem(data + from, size - from, BLOCK_MAGIC, MAGIC_SIZE);
    size_t left = block ? size - (size_t)(block - data) : 0;
    if (left < sizeof header)
        return;
    header = block_with_checksum(bytes_of(block, left));
    if (memcmp(&header, block, sizeof header) != 0)
        return;
    LLVMFuzzerMutate(block, sizeof header, sizeof header);
    header = block_with_checksum(bytes_of(block, left));
    memcpy(block, &header, sizeof header);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    random_state = seed;
    unpacked_trace trace = {0};
    size_t choice = below(32);
    if (choice > 1)
        unpacked_read(&trace, bytes_of(data, size));
    if (choice == 1) {
        change_header(data, size);
        return size;
    }
    if (!trace.count)
        return LLVMFuzzerMutate(data, size, most);
    if (size > SMALL_FILE ? below(4) : !below(4))
        keep_one_process(&trace);
    for (size_t changes = 1 + below(4); changes && trace.count; changes--)
        change_note(&trace);
    size_t packed = pack(&trace, data, most);
    return packed ? packed : size;
}

/* Gives the first some notes of the second, as a process of its own or as part of one. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t most, unsigned seed)
{
    random_state = seed;
    unpacked_trace trace = {0}, other = {0};
    unpacked_read(&trace, bytes_of(first, first_size));
    unpacked_read(&other, bytes_of(second, second_size));
    if (trace.count && other.count) {
        keep_one_process(&other);
        uint64_t instance = below(4) ? trace.items[below(trace.count)].instance : 1 + below(3);
        size_t one_in = 1 + below(8);
        for (size_t i = 0; i < other.count; i++)
            if (!below(one_in))
                unpacked_add_copy(&trace, other.items[i])->instance =
                    other.items[i].instance ? instance : 0;
    }
    unpacked_free(&other);
    return pack(&trace, out, most);
}
