/* What the fuzz targets share. Each is libFuzzer's entry point around the product's own code. */
#ifndef TANDEM_TESTS_FUZZ_H
#define TANDEM_TESTS_FUZZ_H

#include "tests/fuzz/unpacked.h"
#include "tests/support/scenario.h"
#include "trace/query.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in a folder that is removed at exit. The caller frees it. */
char *scratch_path(const char *name);

void write_file(const char *path, struct bytes content);

/* Writes the notes as a trace, and frees them. */
void write_notes(const char *path, unpacked_trace *notes);

/* The caller frees the buffer. */
struct buffer read_file(const char *path);

unpacked_trace read_notes(const char *path);

/* Removes and returns what comes before the separator. If there is none, that is all of the text,
 * whose data becomes NULL. */
struct bytes take_until(struct bytes *text, char separator);

/* Reads every zone, and checks what trace/query.h promises of it. */
void check_zones(struct trace *trace);

/* The viewer's source, once its events have been replayed. The path must outlive it. */
struct source *viewer_open(const char *const *path);

/* Answers "ROUTE?NAME=VALUE&...", whose escapes have been decoded. Gives the reply if it is JSON,
 * and otherwise NULL. The caller releases it. */
struct json_t *viewer_ask(struct source *source, struct bytes question);

/* Serves the trace over a socket pair to a peer that sends these bytes, and then only reads. */
#define PEER_BYTES_MAX (64 << 10)
void tracy_converse(struct trace *trace, struct bytes sent);

#endif
