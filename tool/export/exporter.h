/* What the formats share: the output, progress, and a zone's attributes as arguments. */
#ifndef TANDEM_TOOL_EXPORT_EXPORTER_H
#define TANDEM_TOOL_EXPORT_EXPORTER_H

#include "tool/analysis/symbols.h"
#include "tool/export/export.h"
#include "trace/format/dictionary.h"

struct argument {
    struct bytes key;  /* unlike the other keys of its zone */
    struct bytes text; /* its data is NULL for a number */
    uint64_t number;
};

struct exporter {
    struct export_job job;
    struct buffer out; /* not yet written */
    int error;         /* the first errno value */
    uint64_t zones_done, zones_expected;

    struct symbols *symbols;
    stack_frames frames;
    struct dictionary keys;
    struct buffer key, text, clean;
};

struct exporter exporter_begin(const struct export_job *job);

/* Writes what is left and frees the rest. Returns the error. */
int exporter_end(struct exporter *exporter);

void exporter_flush(struct exporter *exporter);

#define EXPORTER_FLUSH_SIZE (256 << 10)

/* Room in the output for `size` more bytes. Follow with buffer_commit(). Only this call flushes, so
 * each record starts with it. */
static inline uint8_t *exporter_room(struct exporter *exporter, size_t size)
{
    struct buffer *out = &exporter->out;
    if (out->size >= EXPORTER_FLUSH_SIZE)
        exporter_flush(exporter);
    return size < out->capacity - out->size ? out->data + out->size : buffer_room(out, size);
}

/* Counts zones as done. False once there has been an error. */
bool exporter_advance(struct exporter *exporter, size_t zones);

static inline bool exporter_selects(const struct exporter *exporter, int64_t from_ns, int64_t to_ns)
{
    return from_ns <= exporter->job.window.to_ns && to_ns >= exporter->job.window.from_ns;
}

/* `text` as UTF-8 with no NUL. Valid until the next call. */
struct bytes exporter_clean(struct exporter *exporter, struct bytes text);

/* The frames of the call stack in `attributes`, if any, on one line. `ns` is as for
 * symbols_resolve(). Valid until the next call of this or of exporter_arguments(). */
struct bytes exporter_callstack(struct exporter *exporter, const struct trace_process *process,
                                struct bytes attributes, int64_t ns);

/* "file:line", or as much of that as is known. The caller frees it. */
static inline char *source_text(const struct trace_site *site)
{
    return site->line ? text_format("%s:%u", site->file, site->line)
                      : text_format("%s", site->file);
}

/* When to resolve the call stack of a batch's zone. */
static inline int64_t callstack_time_ns(const struct trace_batch *batch, size_t i)
{
    return batch->spans && batch->track->kind == TRACK_GPU ? batch->spans[i].submit_ns
                                                           : batch->zones[i].end_ns;
}

/* The lines of text in `attributes`, joined. Valid for as long as a call stack is. */
struct bytes exporter_text(struct exporter *exporter, struct bytes attributes);

/* Visits all that `attributes` say but the name. Keys and texts are still the program's bytes. */
void exporter_arguments(struct exporter *exporter, const struct trace_process *process,
                        struct bytes attributes, int64_t ns,
                        void (*visit)(void *context, const struct argument *argument),
                        void *context);

/* Writes DECIMAL_ROOM bytes, of which the number is the first. printf would take several times as
 * long as all the rest of a zone. */
#define DECIMAL_ROOM ((size_t)21)
static inline uint8_t *put_decimal(uint8_t *out, int64_t value)
{
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    uint8_t digits[48], *end = digits + 24, *at = end;
    do {
        uint32_t group = (uint32_t)(rest % 10000), high = group / 100, low = group % 100;
        at -= 4;
        at[0] = (uint8_t)('0' + high / 10);
        at[1] = (uint8_t)('0' + high % 10);
        at[2] = (uint8_t)('0' + low / 10);
        at[3] = (uint8_t)('0' + low % 10);
    } while (rest /= 10000);
    while (at < end - 1 && *at == '0')
        at++;
    if (value < 0)
        *--at = '-';
    memcpy(out, at, DECIMAL_ROOM);
    return out + (end - at);
}

#endif
