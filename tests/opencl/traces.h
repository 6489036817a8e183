/* What the tests of the macros and of the layer share. */
#ifndef TANDEM_TESTS_OPENCL_TRACES_H
#define TANDEM_TESTS_OPENCL_TRACES_H

#include "tests/support/support.h"

/* Command prefixes: macros alone, with the layer, and on the fake device. */
#define WITH_MACROS "TANDEM_OUTPUT=t.tandem "
#define WITH_LAYER "tandem record --force -o t.tandem "
#define FAKE_LAYER TEST_PROGRAMS "/libcl-fake-layer.so"
#define ON_FAKE(words) "OPENCL_LAYERS=" FAKE_LAYER " FAKE_DEVICE='" words "' "

/* For cmocka_run_group_tests(). */
int set_up_sanitizers(void **state);

/* Loads t.tandem, and checks that no GPU zone starts before its submit. */
const struct loaded *load_checked(void);

size_t count_gpu_tracks(const struct loaded *loaded);
const struct trace_track *only_gpu_track(const struct loaded *loaded);
const struct zone *find_gpu_zone(const struct loaded *loaded, const char *name);

/* `stamps` has the true start and end of each GPU zone called `name`. Each must lie within the
 * stated bound, and within 2 µs. */
void assert_true_times(const struct loaded *loaded, const char *name, const char *stamps);

#endif
