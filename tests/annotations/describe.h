/* A trace as text, so that a test can compare all of it with what it expects. */
#ifndef TANDEM_TESTS_ANNOTATIONS_DESCRIBE_H
#define TANDEM_TESTS_ANNOTATIONS_DESCRIBE_H

#include <jansson.h>

#include "tests/support/support.h"

/* Runs a command line under `tandem record`, which must succeed, and loads t.tandem. */
struct loaded *record(const char *command);

/* A line for each zone, as "DOMAIN:NAME #COLOUR KEY=VALUE ..." with a space in front for each
 * level, ~ in front of an asynchronous one and ? after an unfinished one. Then, for each process, a
 * line for each of its messages, plot points, frame edges and lock steps, and for each problem. */
const char *describe(const struct loaded *loaded);

#define assert_described(command, expected) assert_string_equal(describe(record(command)), expected)

/* What `tandem suitability` says of t.tandem. */
json_t *suitability(const char *options);

/* For the program or a site: the speed-up is within 2%, and has that limit. */
void assert_speedup(const json_t *prediction, double expected, const char *limit);

#endif
