/* What the Vulkan tests share. They run on lavapipe, whatever else is installed. */
#ifndef TANDEM_TESTS_VULKAN_SUPPORT_H
#define TANDEM_TESTS_VULKAN_SUPPORT_H

#include "tests/support/support.h"

/* The start of a command line that records to ./run.tandem. */
#define MACROS "TANDEM_OUTPUT=run.tandem "
#define LAYER "tandem record -o run.tandem "

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

/* What goes before it, to put the validation layer, the fault layer or both underneath. */
#define VALIDATED "VALIDATED=1 VK_INSTANCE_LAYERS=" VALIDATION_LAYER " "
#define FAULT_PATH \
    "VK_LAYER_PATH=/usr/share/vulkan/explicit_layer.d:" TEST_PROGRAMS "/vulkan-faults "
#define FAULTS(words) FAULT_PATH "VK_INSTANCE_LAYERS=VK_LAYER_TANDEM_faults FAULTS='" words "' "
#define VALIDATED_FAULTS(words)                                                              \
    FAULT_PATH "VALIDATED=1 VK_INSTANCE_LAYERS=" VALIDATION_LAYER ":VK_LAYER_TANDEM_faults " \
               "FAULTS='" words "' "

/* Sets the environment up. Exits with 77 if lavapipe is not installed. */
void use_lavapipe(void);

/* Runs `prefix` and then vulkan-program with `arguments`, and loads the trace. */
struct loaded *record(const char *prefix, const char *arguments);

/* The same, and checks that nothing was lost, misused or left unfinished. */
struct loaded *record_cleanly(const char *prefix, const char *arguments);

/* Checks the number of GPU zones of that name. */
#define assert_gpu_zones(loaded, name, count) \
    assert_int_equal(count_zones(loaded, TRACK_GPU, name), count)

/* The GPU zone of that name that is `index` in order. Fails the test if there is none. */
const struct zone *gpu_zone(const struct loaded *loaded, const char *name, size_t index);

/* The process's events of one type, in the order written. */
struct events {
    struct trace_event *items;
    size_t count, capacity;
};
struct events events_of(const struct loaded *loaded, enum event_type type);

#endif
