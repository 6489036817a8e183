/* The attributes of a range or mark, gathered in a buffer before they are recorded. */
#ifndef TANDEM_ANNOTATIONS_COMMON_DETAILS_H
#define TANDEM_ANNOTATIONS_COMMON_DETAILS_H

#include "annotations/common/labels.h"
#include "trace/payload.h"

/* The most that one event's attributes may take. What does not fit is left out and counted. */
#define DETAILS_MAX TANDEM_TEXT_MAX

struct layout {
    struct payload_layout members; /* first: a field's `inner` is one of these too */
    uint32_t id;
    _Atomic uint32_t noted_epoch;
};

/* The layout of `field` alone, which is kept by its name, kind, size, repeat and count. May be
 * NULL. */
struct layout *layout_of_field(const struct payload_field *field);

void layout_note(struct layout *layout);

/* Whether `size` more bytes of attributes fit. If not, that is counted. */
bool details_have_room(const struct buffer *details, size_t size);

void details_add(struct buffer *details, enum attribute_type type, struct bytes payload);
void details_add_color(struct buffer *details, uint32_t argb);
void details_add_number(struct buffer *details, const char *key, uint64_t value);
void details_add_string(struct buffer *details, const char *key, struct bytes text);
void details_add_address(struct buffer *details, const char *key, uint64_t address);

/* Does nothing for a NULL layout. */
void details_add_payload(struct buffer *details, struct layout *layout, struct bytes payload);

struct mark {
    struct label *source; /* its site */
    struct bytes text;
    uint64_t ticks; /* 0: now */
    uint32_t color;
    bool minor;
};

/* Records a message. It adds the text to `details`. */
void details_mark(struct buffer *details, struct mark mark);

/* Records a point, at `ticks` or with 0 now, of the plot that a label names: `value`, or if that
 * `is_change`, the last value plus it. The label's data is the last value. */
void details_plot(struct label *plot, struct payload_number value, bool is_change, uint64_t ticks);

#endif
