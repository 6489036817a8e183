/* One element of a payload's field, as a number or as text. `at` has the field's size in bytes. */
#ifndef TANDEM_TRACE_PAYLOAD_VALUE_H
#define TANDEM_TRACE_PAYLOAD_VALUE_H

#include "trace/payload.h"

/* Whether the field's kind and size go together. The calls below need that. */
bool value_is_known(const struct payload_field *field);

/* The low 64 bits, with a signed integer's sign extended. */
uint64_t value_bits(const struct payload_field *field, const uint8_t *at);

/* Whether it is an integer that an ATTRIBUTE_NUMBER shows rightly. */
bool value_is_plain(const struct payload_field *field, const uint8_t *at, uint64_t *value);

struct payload_number value_number(const struct payload_field *field, const uint8_t *at);

/* A float gets the fewest digits that tell it from its neighbours, as a double at most. */
void value_append(struct buffer *out, const struct payload_field *field, const uint8_t *at);

void value_append_hex(struct buffer *out, struct bytes bytes);

#endif
