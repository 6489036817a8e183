/* Zones and events as text, to compare with what a program said. */
#ifndef TANDEM_TESTS_TRACY_SUPPORT_H
#define TANDEM_TESTS_TRACY_SUPPORT_H

#include "tests/support/support.h"

/* The first process's events of one type, in order, each followed by "; ". An event is its site's
 * name, then its fields but for times and addresses, its text, and "^N" for a stack of N frames. */
const char *events_text(const struct loaded *loaded, enum event_type type);

/* The same for a zone: its site's colour, then its attributes. */
const char *zone_text(const struct loaded *loaded, const char *name);

/* Checks that every call stack of a zone or event starts in the program, and returns how many. */
size_t count_stacks_from_program(const struct loaded *loaded);

#endif
