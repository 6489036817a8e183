/* Reports a loader that ignores layers, which it does in silence.
 *
 * `tandem record` lists this library as a driver. Such a loader opens it, finds no entry point and
 * goes on. It must not link to a loader itself: the search would find that one's entry points. */
#include <link.h>

#include "cpu/recorder.h"
#include "gpu/opencl/layer/environment.h"

static uint32_t loaded_epoch;

static int is_layer(struct dl_phdr_info *module, size_t, void *)
{
    return strstr(module->dlpi_name, LAYER_FILE) != NULL;
}

__attribute__((constructor)) static void note_loading(void)
{
    loaded_epoch = tandem_recorder_epoch();
}

__attribute__((destructor)) static void testify(void)
{
    static const char text[] =
        "the OpenCL layer did not start: the program's loader ignores layers; " LOADER_ADVICE;
    if (loaded_epoch != tandem_recorder_epoch() || !tandem_is_recording() ||
        dl_iterate_phdr(is_layer, NULL))
        return;
    tandem_recorder_problem(0, text, 1);
    tandem_recorder_say("%s", text);
}
