#include "trace/format/encoder.h"

#include <lz4.h>

#include "trace/format/checksum.h"
#include "trace/format/column.h"
#include "trace/format/dictionary.h"
#include "trace/format/note.h"
#include "trace/format/unit.h"

enum {
    COLUMN_ROOM = CHUNK_EDGES_MAX + COLUMN_GROUP,
    OPEN_ATTRIBUTES_MAX = 1 << 20, /* of all the zones open on one stream */
    MATCH_DEPTH_MAX = 1024,        /* how far down the stack an end looks for its begin */
    PROBLEMS_MAX = 16
};

struct summary_row {
    uint64_t busy;
    uint64_t longest; /* plus one, so that a zone of no length is longer than none */
    uint64_t longest_end;
    uint32_t longest_site, count;
};

struct problem {
    struct bytes text;
    uint32_t site;
    uint64_t count;
};

struct encoder {
    uint32_t grain, step;
    struct block *block;
    struct stream_state *state;

    /* The chunk being built. */
    struct time_unit unit;
    uint32_t units; /* of the last edge, since unit.origin */
    uint32_t begins, ends;
    uint32_t first_depth, floor, kept, peak;
    bool has_attributes; /* end_attributes is in use */
    uint64_t note[CHUNK_FIELDS], body[BODY_FIELDS];
    uint64_t events_last_ticks;
    struct dictionary strings;
    uint32_t last_string;
    uint8_t previous_counts[EVENT_TYPES_MAX];
    struct buffer carried, left, events, plain, summary;
    struct problem problems[PROBLEMS_MAX];
    size_t problem_count;
    uint64_t previous_fields[EVENT_TYPES_MAX][FORMAT_FIELDS_MAX];

    struct summary_row rows[2 * CHUNK_EDGES_MAX + 1]; /* set to zero as depths are reached */
    uint64_t words[CHUNK_EDGES_MAX];
    uint32_t begin_pops[COLUMN_ROOM], begin_sites[COLUMN_ROOM], begin_gaps[COLUMN_ROOM];
    uint32_t end_gaps[COLUMN_ROOM], end_attributes[COLUMN_ROOM];
    LZ4_stream_t lz4;
};

struct encoder *encoder_create(void)
{
    struct encoder *encoder = heap_resize(NULL, 0, sizeof *encoder);
    if (encoder) {
        memset(encoder, 0, offsetof(struct encoder, previous_fields));
        encoder->grain = 1;
    }
    return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
    if (!encoder)
        return;
    dictionary_free(&encoder->strings);
    buffer_free(&encoder->carried);
    buffer_free(&encoder->left);
    buffer_free(&encoder->events);
    buffer_free(&encoder->plain);
    buffer_free(&encoder->summary);
    heap_resize(encoder, sizeof *encoder, 0);
}

void encoder_set_grain(struct encoder *encoder, uint32_t ticks)
{
    encoder->grain = MAX(ticks, 1);
}

/* ---- The stack of open zones ---------------------------------------------------------------- */

static struct open_zone *stack_of(const struct stream_state *state)
{
    return (struct open_zone *)state->stack.data;
}

/* How deep the stack can get without growing. */
static uint32_t stack_room(const struct stream_state *state)
{
    return (uint32_t)(state->stack.capacity / sizeof(struct open_zone) - 1);
}

static bool stack_make_room(struct stream_state *state)
{
    bool fresh = !state->stack.data;
    state->stack.size = fresh ? 0 : (state->depth + (size_t)1) * sizeof(struct open_zone);
    if (!buffer_reserve(&state->stack, 8 * sizeof(struct open_zone)))
        return false;
    if (fresh)
        *stack_of(state) = (struct open_zone){.site = UINT32_MAX};
    return true;
}

/* `level` counts from 1 at the outermost zone. */
static struct bytes attributes_at(const struct stream_state *state, uint32_t level)
{
    const struct open_zone *stack = stack_of(state);
    size_t end = level == state->depth ? state->attributes.size : stack[level + 1].attributes;
    size_t size = end - stack[level].attributes;
    return bytes_of(size ? state->attributes.data + stack[level].attributes : NULL, size);
}

/* The level of the innermost open zone of `site`, or 0. */
static uint32_t level_of(const struct stream_state *state, uint32_t site)
{
    for (uint32_t level = state->depth; level && state->depth - level < MATCH_DEPTH_MAX; level--)
        if (stack_of(state)[level].site == site)
            return level;
    return 0;
}

void stream_state_reopen(struct stream_state *state, struct open_zone zone, struct bytes attributes)
{
    if (!stack_make_room(state))
        return;
    zone.attributes = (uint32_t)state->attributes.size;
    stack_of(state)[++state->depth] = zone;
    buffer_append(&state->attributes, attributes.data, attributes.size);
}

void stream_state_free(struct stream_state *state)
{
    buffer_free(&state->stack);
    buffer_free(&state->attributes);
}

/* ---- Problems ------------------------------------------------------------------------------- */

static void write_problems(struct encoder *encoder)
{
    for (size_t i = 0; i < encoder->problem_count; i++) {
        const struct problem *problem = &encoder->problems[i];
        uint64_t fields[] = {[PROBLEM_SITE] = problem->site, [PROBLEM_COUNT] = problem->count};
        note_append(&encoder->block->head, NOTE_PROBLEM, fields, PROBLEM_FIELDS, problem->text);
    }
    encoder->problem_count = 0;
}

static void count_problem(struct encoder *encoder, uint32_t site, struct bytes text, uint64_t count)
{
    for (size_t i = 0; i < encoder->problem_count; i++)
        if (encoder->problems[i].site == site && bytes_equal(encoder->problems[i].text, text)) {
            encoder->problems[i].count += count;
            return;
        }
    if (encoder->problem_count == PROBLEMS_MAX)
        write_problems(encoder);
    encoder->problems[encoder->problem_count++] = (struct problem){text, site, count};
}

static void misuse(struct encoder *encoder, uint32_t site, const char *text)
{
    count_problem(encoder, site, bytes_of_text(text), 1);
}

/* ---- Edges ---------------------------------------------------------------------------------- */

static uint64_t last_ticks(const struct encoder *encoder)
{
    return encoder->unit.origin + (uint64_t)encoder->units * encoder->unit.ticks;
}

static struct summary_row *summary_row_at(struct encoder *encoder, uint32_t depth)
{
    return &encoder->rows[CHUNK_EDGES_MAX + depth - encoder->first_depth];
}

/* A loop's records tend to have the same attributes, so the last are tried before hashing. */
static uint32_t string_number(struct encoder *encoder, struct bytes string)
{
    if (!string.size)
        return 0;
    if (encoder->last_string && encoder->last_string <= encoder->strings.count &&
        bytes_equal(dictionary_get(&encoder->strings, encoder->last_string), string))
        return encoder->last_string;
    encoder->last_string = dictionary_add(&encoder->strings, string);
    encoder->block->body.failed |= !encoder->last_string;
    return encoder->last_string;
}

static void list_zone(struct encoder *encoder, struct buffer *list, uint32_t level,
                      uint64_t reference_ticks)
{
    const struct open_zone *zone = &stack_of(encoder->state)[level];
    buffer_append_varint(list, zone->site);
    buffer_append_varint(list, reference_ticks - zone->begin_ticks);
    buffer_append_varint(list, zone->child_ticks);
}

/* What is unusual about ending the innermost zone: it has attributes, or an earlier chunk began
 * it. Afterwards it can be ended as any other. */
static void prepare_end(struct encoder *encoder)
{
    struct stream_state *state = encoder->state;
    struct bytes attributes = attributes_at(state, state->depth);
    if (attributes.size) {
        if (!encoder->has_attributes)
            memset(encoder->end_attributes, 0, sizeof encoder->end_attributes);
        encoder->has_attributes = true;
        encoder->end_attributes[encoder->ends] = string_number(encoder, attributes);
        state->attributes.size -= attributes.size;
    }
    if (state->depth == encoder->floor) {
        list_zone(encoder, &encoder->carried, state->depth, encoder->unit.origin);
        encoder->body[BODY_CARRIED]++;
        *summary_row_at(encoder, --encoder->floor) = (struct summary_row){0};
        encoder->kept = MIN(encoder->kept, encoder->floor);
    }
}

/* Whether an edge is on the grid, and not before the last one. */
static inline bool is_timely(const struct time_unit *unit, struct unit_count units, uint32_t last)
{
    return units.fraction <= unit->fraction_most &&
           (uint64_t)(units.whole - last) * unit->ticks < UINT64_C(1) << 31;
}

/* The hot loop. Takes edges while they are of the usual kind, and returns the first that is not.
 * A word yields at most one edge here, so the columns cannot overflow. */
static const uint64_t *take_edges(struct encoder *encoder, const uint64_t *word,
                                  const uint64_t *end)
{
    struct stream_state *state = encoder->state;
    struct open_zone *stack = stack_of(state), *top = stack + state->depth;
    const struct open_zone *floor = stack + encoder->floor, *roof = stack + encoder->peak;
    struct summary_row *row = summary_row_at(encoder, state->depth);
    const struct time_unit unit = encoder->unit;
    const uint32_t attributes = (uint32_t)state->attributes.size;
    size_t begins = encoder->begins, ends = encoder->ends;
    uint32_t last = encoder->units;
    uint64_t ticks = last_ticks(encoder);

    for (; word != end; word++) {
        uint32_t tag = (uint32_t)*word, site = tag >> 4;
        struct unit_count units = units_to(&unit, *word);
        if (TANDEM_UNLIKELY(!is_timely(&unit, units, last)))
            break;
        uint32_t gap = units.whole - last;

        if ((tag & TANDEM_V1_KIND_MASK) == TANDEM_V1_BEGIN) {
            if (TANDEM_UNLIKELY(top == roof))
                break;
            ticks += (uint64_t)gap * unit.ticks;
            *++top = (struct open_zone){ticks, 0, site, attributes};
            row++;
            encoder->begin_pops[begins] = (uint32_t)ends; /* made relative when written */
            encoder->begin_sites[begins] = site;
            encoder->begin_gaps[begins++] = gap;
        } else {
            if (TANDEM_UNLIKELY(tag != (top->site << 4 | TANDEM_V1_END) || top == floor ||
                                top->attributes != attributes))
                break;
            ticks += (uint64_t)gap * unit.ticks;
            uint64_t length = ticks - top->begin_ticks;
            (--top)->child_ticks += length;
            encoder->end_gaps[ends++] = gap;
            (--row)->count++;
            row->busy += length;
            if (TANDEM_UNLIKELY(length >= row->longest))
                *row = (struct summary_row){row->busy, length + 1, ticks, site, row->count};
        }
        last = units.whole;
    }
    encoder->begins = (uint32_t)begins;
    encoder->ends = (uint32_t)ends;
    encoder->units = last;
    state->depth = (uint32_t)(top - stack);
    return word;
}

/* Ends the innermost zone at the time of the edge `word`. A `problem` is counted against it. */
static void end_innermost(struct encoder *encoder, uint64_t word, const char *problem)
{
    uint32_t site = stack_of(encoder->state)[encoder->state->depth].site;
    if (problem)
        misuse(encoder, site, problem);
    prepare_end(encoder);
    word = (word >> 32 << 32) | site << 4 | TANDEM_V1_END;
    take_edges(encoder, &word, &word + 1);
}

/* Deals with an end that take_edges() refused, and returns whether the word is used up. An end
 * for an outer zone ends the inner ones first, one for each call. */
static bool take_unusual_end(struct encoder *encoder, uint64_t word)
{
    struct stream_state *state = encoder->state;
    uint32_t site = (uint32_t)word >> 4;
    uint32_t level = level_of(state, site);
    if (!level) {
        if (state->depth || !(state->flags & STREAM_FORKED))
            misuse(encoder, site, "a zone was ended that is not open on that thread");
        return true;
    }
    bool innermost = level == state->depth;
    end_innermost(encoder, word,
                  innermost ? NULL : "a zone was still open when the zone around it ended");
    return innermost;
}

/* ---- Other records -------------------------------------------------------------------------- */

static void take_attribute(struct encoder *encoder, const struct record *record)
{
    struct stream_state *state = encoder->state;
    uint32_t level = level_of(state, record->site);
    if (!level) {
        if (!(state->flags & STREAM_FORKED))
            misuse(encoder, record->site, "a zone was described that is not open on that thread");
        return;
    }
    if (state->attributes.size + record->blob.size > OPEN_ATTRIBUTES_MAX) {
        misuse(encoder, record->site, "text was left out: a thread's open zones hold 1 MB at most");
        return;
    }
    uint8_t *out = buffer_reserve(&state->attributes, ATTRIBUTE_OVERHEAD + record->blob.size);
    if (!out)
        return;
    uint8_t prefix[ATTRIBUTE_OVERHEAD];
    size_t prefix_size =
        (size_t)(put_varint(put_varint(prefix, record->type), record->blob.size) - prefix);
    size_t size = prefix_size + record->blob.size;
    if (level != state->depth) {
        uint8_t *inner = state->attributes.data + stack_of(state)[level + 1].attributes;
        memmove(inner + size, inner, (size_t)(out - inner));
        out = inner;
        for (uint32_t above = level + 1; above <= state->depth; above++)
            stack_of(state)[above].attributes += (uint32_t)size;
    }
    put_bytes(put_bytes(out, bytes_of(prefix, prefix_size)), record->blob);
    state->attributes.size += size;
    encoder->kept = MIN(encoder->kept, level - 1);
}

static void take_event(struct encoder *encoder, const struct record *record)
{
    uint8_t *out = buffer_reserve(&encoder->events, (FORMAT_FIELDS_MAX + 4) * VARINT_MAX);
    if (!out || record->type >= EVENT_TYPES_MAX || !record->field_count)
        return;
    uint64_t *note = encoder->note, *previous = encoder->previous_fields[record->type];
    uint64_t ticks = record->fields[0];
    if (!encoder->body[BODY_EVENTS]++)
        note[CHUNK_EVENTS_FIRST_TICKS] = encoder->events_last_ticks = ticks;
    note[CHUNK_EVENTS_FIRST_TICKS] = MIN(note[CHUNK_EVENTS_FIRST_TICKS], ticks);
    encoder->events_last_ticks = MAX(encoder->events_last_ticks, ticks);
    if (!(note[CHUNK_EVENT_TYPES] >> record->type & 1))
        memset(previous, 0, sizeof encoder->previous_fields[0]);
    note[CHUNK_EVENT_TYPES] |= UINT64_C(1) << record->type;

    out = put_varint(put_varint(out, record->type), record->site);
    out = put_varint(put_varint(out, string_number(encoder, record->blob)), record->field_count);
    for (uint32_t i = 0; i < record->field_count; i++) {
        out = put_varint(out, zigzag(record->fields[i] - previous[i]));
        previous[i] = record->fields[i];
    }
    for (uint32_t i = record->field_count; i < encoder->previous_counts[record->type]; i++)
        previous[i] = 0;
    encoder->previous_counts[record->type] = (uint8_t)record->field_count;
    buffer_commit(&encoder->events, out);
}

/* Returns how many words it used. A chunk ends before a rebase that follows an edge, so that all
 * of its edges are within 2^31 ticks of each other. */
static size_t take_records(struct encoder *encoder, size_t count)
{
    uint64_t *word = encoder->words, *end = word + count;
    encoder->unit =
        time_unit_choose(word, count, encoder->state->last_ticks, encoder->grain, &encoder->step);
    for (;;) {
        size_t room = CHUNK_EDGES_MAX - encoder->begins - encoder->ends;
        const uint64_t *stop = word + MIN((size_t)(end - word), room);
        if (word != stop && (*word & TANDEM_V1_KIND_MASK) <= TANDEM_V1_END)
            word += take_edges(encoder, word, stop) - word;
        if (word == stop)
            break;

        uint32_t kind = *word & TANDEM_V1_KIND_MASK;
        struct unit_count units = units_to(&encoder->unit, *word);
        if (kind <= TANDEM_V1_END && !is_timely(&encoder->unit, units, encoder->units)) {
            if ((int32_t)((uint32_t)(*word >> 32) - (uint32_t)last_ticks(encoder)) >= 0)
                break; /* it is off the grid, so the next chunk chooses another */
            /* A thread that migrates may see its counter step back. */
            *word = last_ticks(encoder) << 32 | (uint32_t)*word;
        } else if (kind == TANDEM_V1_BEGIN) {
            if (encoder->state->depth == ZONE_DEPTH_MAX)
                end_innermost(encoder, *word, "a zone was cut short: 262,144 were open at once");
            else if (encoder->peak < stack_room(encoder->state) || stack_make_room(encoder->state))
                *summary_row_at(encoder, encoder->peak++) = (struct summary_row){0};
            else
                break;
        } else if (kind == TANDEM_V1_END) {
            word += take_unusual_end(encoder, *word);
        } else if (kind <= TANDEM_V1_END_AGAIN) {
            misuse(encoder, (uint32_t)*word++ >> 4, "a zone was ended twice");
        } else {
            if (record_words(*word) > (size_t)(end - word) ||
                (kind == RECORD_REBASE && encoder->begins + encoder->ends))
                break;
            struct record record = record_at(word);
            word += record_words(*word);
            if (kind == RECORD_REBASE && record.field_count)
                encoder->unit = time_unit_choose(word, (size_t)(end - word),
                                                 MAX(record.fields[0], encoder->state->last_ticks),
                                                 encoder->grain, &encoder->step);
            else if (kind == RECORD_ATTRIBUTE)
                take_attribute(encoder, &record);
            else if (kind == RECORD_EVENT)
                take_event(encoder, &record);
            else if (kind == RECORD_NOTE)
                note_append(&encoder->block->head, record.type, record.fields, record.field_count,
                            record.blob);
            else if (kind == RECORD_PROBLEM && record.field_count)
                count_problem(encoder, record.site, record.blob, record.fields[0]);
        }
    }
    return (size_t)(word - encoder->words);
}

/* ---- Writing the chunk ---------------------------------------------------------------------- */

static void write_plain_body(struct encoder *encoder)
{
    struct stream_state *state = encoder->state;
    for (uint32_t level = encoder->kept + 1; level <= state->depth; level++) {
        list_zone(encoder, &encoder->left, level, last_ticks(encoder));
        buffer_append_varint(&encoder->left, string_number(encoder, attributes_at(state, level)));
    }
    uint64_t *body = encoder->body;
    body[BODY_UNIT_TICKS] = encoder->unit.ticks;
    body[BODY_BEGINS] = encoder->begins;
    body[BODY_KEPT_CHILD_TICKS] = encoder->kept ? stack_of(state)[encoder->kept].child_ticks : 0;
    body[BODY_HAS_ATTRIBUTES] = encoder->has_attributes;
    body[BODY_STRINGS] = encoder->strings.count;

    const struct buffer *parts[] = {&encoder->strings.strings, &encoder->carried, &encoder->left,
                                    &encoder->events};
    size_t size = (BODY_FIELDS + COUNT_OF(parts)) * VARINT_MAX +
                  3 * COLUMN_BOUND((size_t)encoder->begins) +
                  2 * COLUMN_BOUND((size_t)encoder->ends);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size += parts[i]->size;
        encoder->plain.failed |= parts[i]->failed;
    }
    uint8_t *out = buffer_reserve(&encoder->plain, size);
    if (!out)
        return;
    for (size_t i = 0; i < BODY_FIELDS; i++)
        out = put_varint(out, body[i]);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        out = put_sized(out, buffer_bytes(parts[i]));
    for (uint32_t i = encoder->begins; i-- > 1;)
        encoder->begin_pops[i] -= encoder->begin_pops[i - 1];
    out = put_column(out, encoder->begin_pops, encoder->begins);
    out = put_column(out, encoder->begin_sites, encoder->begins);
    out = put_column(out, encoder->begin_gaps, encoder->begins);
    out = put_column(out, encoder->end_gaps, encoder->ends);
    if (encoder->has_attributes)
        out = put_column(out, encoder->end_attributes, encoder->ends);
    buffer_commit(&encoder->plain, out);
}

/* The body is stored as it is unless LZ4 makes it smaller. */
static void pack_body(struct encoder *encoder)
{
    enum {
        WORTH_PACKING = 64,
        EVENT_ACCELERATION = 8
    };
    struct bytes plain = buffer_bytes(&encoder->plain);
    uint8_t *out = buffer_reserve(&encoder->block->body, plain.size);
    if (!out)
        return;
    /* Events are mostly differences of times, in which LZ4 searches long for little. */
    int acceleration = encoder->events.size > plain.size / 2 ? EVENT_ACCELERATION : 1;
    size_t size = 0;
    if (plain.size >= WORTH_PACKING)
        size =
            (size_t)LZ4_compress_fast_extState(&encoder->lz4, (const char *)plain.data, (char *)out,
                                               (int)plain.size, (int)plain.size - 1, acceleration);
    if (!size)
        size = (size_t)(put_bytes(out, plain) - out);
    buffer_commit(&encoder->block->body, out + size);
    encoder->note[CHUNK_PACKED_SIZE] = size;
    encoder->note[CHUNK_SIZE] = plain.size;
    encoder->note[CHUNK_CHECKSUM] = (uint32_t)checksum_of(bytes_of(out, size));
}

static void write_summary(struct encoder *encoder)
{
    for (uint32_t depth = encoder->floor;
         encoder->ends && depth < MIN(encoder->peak, SUMMARY_DEPTHS); depth++) {
        const struct summary_row *row = summary_row_at(encoder, depth);
        if (!row->count)
            continue;
        uint64_t fields[] = {[ROW_DEPTH] = depth,
                             [ROW_COUNT] = row->count,
                             [ROW_BUSY_TICKS] = row->busy,
                             [ROW_LONGEST_TICKS] = row->longest - 1,
                             [ROW_LONGEST_END_TICKS] = row->longest_end - encoder->unit.origin,
                             [ROW_LONGEST_SITE] = row->longest_site};
        for (size_t i = 0; i < ROW_FIELDS; i++)
            buffer_append_varint(&encoder->summary, fields[i]);
    }
}

static void start_chunk(struct encoder *encoder, struct block *block, struct stream_state *state)
{
    encoder->block = block;
    encoder->state = state;
    encoder->units = encoder->begins = encoder->ends = 0;
    encoder->first_depth = encoder->floor = encoder->kept = encoder->peak = state->depth;
    encoder->has_attributes = false;
    encoder->events_last_ticks = 0;
    memset(encoder->note, 0, sizeof encoder->note);
    memset(encoder->body, 0, sizeof encoder->body);
    dictionary_clear(&encoder->strings);
    encoder->carried.size = encoder->left.size = encoder->events.size = 0;
    encoder->plain.size = encoder->summary.size = 0;
}

bool encoder_add_chunk(struct encoder *encoder, struct block *block, const struct spool *spool,
                       struct stream_state *state, uint64_t end)
{
    size_t count = MIN(end - state->position, CHUNK_EDGES_MAX);
    if (!spool_copy(spool, &state->page, state->position, encoder->words, count) ||
        !stack_make_room(state))
        return false;
    start_chunk(encoder, block, state);
    size_t used = take_records(encoder, count);
    state->position += used;
    state->last_ticks = last_ticks(encoder);
    write_problems(encoder);

    if (encoder->begins + encoder->ends + encoder->body[BODY_EVENTS] ||
        encoder->kept != state->depth) {
        write_plain_body(encoder);
        pack_body(encoder);
        write_summary(encoder);
    }
    uint64_t *note = encoder->note;
    note[CHUNK_STREAM] = state->id;
    note[CHUNK_POSITION] = state->position;
    note[CHUNK_FIRST_TICKS] = encoder->unit.origin;
    note[CHUNK_SPAN_TICKS] = state->last_ticks - encoder->unit.origin;
    note[CHUNK_FLOOR] = encoder->floor;
    note[CHUNK_KEPT] = encoder->kept;
    note[CHUNK_DEPTH] = state->depth;
    note[CHUNK_PEAK] = encoder->peak;
    note[CHUNK_ZONES] = encoder->ends;
    note[CHUNK_EVENTS_SPAN_TICKS] = encoder->events_last_ticks - note[CHUNK_EVENTS_FIRST_TICKS];
    note_append(&block->head, NOTE_CHUNK, note, CHUNK_FIELDS, buffer_bytes(&encoder->summary));

    return (used || encoder->ends) && !block->head.failed && !block->body.failed &&
           !encoder->plain.failed && !encoder->summary.failed && !state->attributes.failed;
}

void encoder_add_drops(struct block *block, const struct spool_stream *stream,
                       struct stream_state *state)
{
    uint64_t fields[] = {
        [DROPPED_STREAM] = state->id,
        [DROPPED_ZONES] = atomic_load_explicit(&stream->dropped_zones, memory_order_relaxed),
        [DROPPED_OTHERS] = atomic_load_explicit(&stream->dropped_others, memory_order_relaxed)};
    if (fields[DROPPED_ZONES] == state->dropped_zones &&
        fields[DROPPED_OTHERS] == state->dropped_others)
        return;
    state->dropped_zones = fields[DROPPED_ZONES];
    state->dropped_others = fields[DROPPED_OTHERS];
    note_append(&block->head, NOTE_DROPPED, fields, DROPPED_FIELDS, bytes_of(NULL, 0));
}
