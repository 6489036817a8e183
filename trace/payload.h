/* Decodes a payload, which is a program's own bytes, by its layout. The reader does so to show the
 * fields. A collector does so to check a payload, and for what only the process can look up. */
#ifndef TANDEM_TRACE_PAYLOAD_H
#define TANDEM_TRACE_PAYLOAD_H

#include "trace/format/note.h"

/* These extend the format's kinds, repeats and flags. They need the hooks of payload_walk. */
enum {
    FIELD_HANDLE = 100,      /* stands for a text */
    REPEAT_BY_PAYLOAD = 100, /* another payload of the event gives the count */
    FIELD_POINTS = 1 << 8,   /* 8 bytes here give the data's address... */
    FIELD_DEEP = 1 << 9,     /* ...which may lie outside the event's payloads */
    FIELD_IS_NAME = 1 << 10, /* the event's own name, and not one of its fields */
    FIELD_IS_COLOR = 1 << 11
};

struct payload_field {
    uint64_t is[FIELD_FIELDS];
    const char *name;
    const struct payload_layout *inner;
};

struct payload_layout {
    struct payload_field *fields;
    size_t count;
};

struct payload_number {
    bool is_integer;
    int64_t integer;
    double real;
};

/* What a decoding should produce. Any member may be NULL. */
struct payload_walk {
    struct buffer *out; /* gains an ATTRIBUTE_NUMBER or ATTRIBUTE_STRING for each field */
    void (*number)(struct payload_walk *walk, const char *key, struct payload_number number);

    /* The bytes from `address` on, of which `wanted` are needed if that is known and not 0. */
    struct bytes (*follow)(struct payload_walk *walk, uint64_t address, uint64_t wanted, bool deep);
    struct bytes (*text_of_handle)(uint64_t handle);
    bool (*count_in_payload)(struct payload_walk *walk, uint64_t index, uint64_t *count);

    struct buffer *name; /* is set to the event's name, as UTF-8, if a field gives one */
    bool has_name, has_color;
    uint32_t color;

    /* Each decoding adds its work, which is about the size of its output. They fail once the sum
     * has reached `work_max`, unless that is 0. */
    uint64_t work, work_max;
};

/* Reads nothing outside `payload` but what `follow` gives, whatever the layout says. False, with
 * `out` as it was, if the two do not fit. */
bool payload_decode(struct payload_walk *walk, const struct payload_layout *layout,
                    struct bytes payload);

/* Appends the attribute that shows a payload undecoded. */
void payload_append_raw(struct buffer *out, struct bytes payload);

/* Appends `text`, whose code units have 1, 2 or 4 bytes, up to its first NUL and as UTF-8. */
void payload_append_text(struct buffer *out, struct bytes text, size_t unit);

#endif
