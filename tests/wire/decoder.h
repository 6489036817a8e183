/* Decodes the items in Tracy's frames into a capture, and holds them to Tracy's rules. */
#ifndef TANDEM_TESTS_WIRE_DECODER_H
#define TANDEM_TESTS_WIRE_DECODER_H

#include "tests/wire/capture.h"

struct decoder *decoder_create(uint32_t protocol);
void decoder_destroy(struct decoder *d);

/* False once the stream is complete. */
bool decoder_take_frame(struct capture *capture, struct bytes frame);

/* The queries that the items have led to. The caller removes those that it sends. */
struct buffer *decoder_queries(struct decoder *d);

/* Fills in the capture's totals, and checks them. */
void decoder_finish(struct capture *capture);

#endif
