#include "tool/export/exporter.h"

#include <errno.h>
#include <inttypes.h>

#include "tool/text.h"

struct exporter exporter_begin(const struct export_job *job)
{
    struct exporter exporter = {.job = *job, .symbols = symbols_create(job->trace)};
    for (size_t t = 0; t < job->trace->tracks.count; t++) {
        const struct trace_track *track = job->trace->tracks.items[t];
        for (size_t i = 0; i < trace_piece_count(track); i++) {
            struct trace_piece piece = trace_piece(track, i);
            if (exporter_selects(&exporter, piece.first_ns, piece.last_ns))
                exporter.zones_expected += piece.zones;
        }
    }
    return exporter;
}

int exporter_end(struct exporter *exporter)
{
    exporter_flush(exporter);
    symbols_destroy(exporter->symbols);
    dictionary_free(&exporter->keys);
    FREE_ALL(exporter->out.data, exporter->frames.items, exporter->key.data, exporter->text.data,
             exporter->clean.data);
    return exporter->error;
}

void exporter_flush(struct exporter *exporter)
{
    struct buffer *out = &exporter->out;
    if (out->size && !exporter->error && fwrite(out->data, out->size, 1, exporter->job.out) != 1)
        exporter->error = errno;
    out->size = 0;
}

bool exporter_advance(struct exporter *exporter, size_t zones)
{
    exporter->zones_done += zones;
    if (exporter->zones_done < exporter->zones_expected)
        exporter->job.progress((double)exporter->zones_done / (double)exporter->zones_expected);
    return !exporter->error;
}

struct bytes exporter_clean(struct exporter *exporter, struct bytes text)
{
    struct buffer *clean = &exporter->clean;
    clean->size = 0;
    buffer_room(clean, 1);
    while (text.size) {
        size_t size = text.size;
        struct bytes part = bytes_next_text(&text);
        text_append_utf8(clean, part);
        if (part.size < size) /* a NUL is replaced, as an invalid byte is */
            text_append_utf8(clean, bytes_of_text("\xff"));
    }
    return buffer_bytes(clean);
}

static struct buffer *emptied(struct buffer *buffer)
{
    buffer->size = 0;
    buffer_room(buffer, 1);
    return buffer;
}

struct bytes exporter_callstack(struct exporter *exporter, const struct trace_process *process,
                                struct bytes attributes, int64_t ns)
{
    struct bytes addresses = trace_attribute(attributes, ATTRIBUTE_CALLSTACK);
    struct buffer *line = emptied(&exporter->text);
    exporter->frames.count = 0;
    if (addresses.size)
        symbols_resolve(exporter->symbols, process, addresses, ns, &exporter->frames);
    for (size_t i = 0; i < exporter->frames.count; i++) {
        char *text = stack_frame_text(&exporter->frames.items[i]);
        buffer_append(line, " <- ", i ? 4 : 0);
        buffer_append(line, text, strlen(text));
        free(text);
    }
    return buffer_bytes(line);
}

struct bytes exporter_text(struct exporter *exporter, struct bytes attributes)
{
    struct buffer *lines = emptied(&exporter->text);
    struct reader in = reader_of(attributes);
    for (struct attribute found; attribute_next(&in, &found);) {
        if (found.type != ATTRIBUTE_TEXT)
            continue;
        buffer_append(lines, "\n", lines->size > 0);
        buffer_append(lines, found.payload.data, found.payload.size);
    }
    return buffer_bytes(lines);
}

static uint64_t number_in(struct bytes payload)
{
    struct reader in = reader_of(payload);
    return get_varint(&in);
}

/* A key that is taken gets a number after it, since readers keep one value for each key. */
static struct bytes free_key(struct exporter *exporter, struct bytes wanted)
{
    static const char *const taken[] = {"text",   "value",    "color",    "callstack",
                                        "source", "severity", "error_ns", "submit_ns"};
    struct dictionary *keys = &exporter->keys;
    if (!keys->count)
        for (size_t i = 0; i < COUNT_OF(taken); i++)
            dictionary_add(keys, bytes_of_text(taken[i]));
    struct buffer *key = emptied(&exporter->key);
    struct bytes clean = exporter_clean(exporter, wanted);
    buffer_append(key, clean.data, clean.size);
    for (uint32_t known = keys->count; dictionary_add(keys, buffer_bytes(key)) <= known;) {
        buffer_append(key, "#", 1);
        buffer_commit(key, put_decimal(buffer_room(key, DECIMAL_ROOM),
                                       (int64_t)(known + 1 - COUNT_OF(taken))));
    }
    return buffer_bytes(key);
}

void exporter_arguments(struct exporter *exporter, const struct trace_process *process,
                        struct bytes attributes, int64_t ns,
                        void (*visit)(void *context, const struct argument *argument),
                        void *context)
{
    struct bytes found = exporter_text(exporter, attributes);
    if (found.size)
        visit(context, &(struct argument){bytes_of_text("text"), found, 0});
    found = trace_attribute(attributes, ATTRIBUTE_VALUE);
    if (found.data)
        visit(context, &(struct argument){bytes_of_text("value"), {0}, number_in(found)});
    found = trace_attribute(attributes, ATTRIBUTE_COLOR);
    if (found.data) {
        char color[24];
        snprintf(color, sizeof color, "#%06" PRIx64, number_in(found));
        visit(context, &(struct argument){bytes_of_text("color"), bytes_of_text(color), 0});
    }
    if (exporter->keys.count)
        dictionary_clear(&exporter->keys);
    struct reader in = reader_of(attributes);
    for (struct attribute field; attribute_next(&in, &field);) {
        if (field.type != ATTRIBUTE_NUMBER && field.type != ATTRIBUTE_STRING)
            continue;
        struct argument argument = {.key = free_key(exporter, bytes_next_text(&field.payload))};
        if (field.type == ATTRIBUTE_STRING)
            argument.text = field.payload;
        else
            argument.number = number_in(field.payload);
        visit(context, &argument);
    }
    found = exporter_callstack(exporter, process, attributes, ns);
    if (found.size)
        visit(context, &(struct argument){bytes_of_text("callstack"), found, 0});
}
