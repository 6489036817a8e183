/* What the tests of faults share. */
#ifndef TANDEM_TESTS_FAULTS_H
#define TANDEM_TESTS_FAULTS_H

#include "tests/support/support.h"

/* The two ways to record, as the start of a command. Both write out/t.tandem, and the second
 * another file beside it for each further process. */
enum {
    BY_COMMAND,
    BY_VARIABLE,
    WAYS
};
extern const char *const ways[WAYS];

/* Before a command: runs it as a user with no privileges, who owns the test's files. */
#define AS_ORDINARY_USER "unshare --map-user=1000 --map-group=1000 "

/* Empties out/ and runs `command`, in which $RECORD stands for the way, as a script under the
 * command `wrapper`. Fails the test unless that succeeds and prints only "done". Returns stderr. */
const char *run_recorded(int way, const char *wrapper, const char *command);

struct totals {
    uint64_t zones, unfinished, dropped, problems, stalls;
    size_t processes, notices;
};

/* Of the traces that match a pattern. Fails the test unless they open and every chunk is sound. */
struct totals totals_of(const char *pattern);

/* Fails the test unless out/ holds exactly this, with nothing lost or left over. */
void assert_recorded(size_t processes, uint64_t zones);

/* The same, after recording `command` in each way. */
void assert_records(const char *command, size_t processes, uint64_t zones);

size_t count_text(const char *text, const char *part);

/* Whether the kernel lets this user make namespaces. */
bool has_namespaces(void);

#endif
