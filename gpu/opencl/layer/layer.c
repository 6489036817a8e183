/* The entry points of cl_loader_layers. */
#include "gpu/opencl/layer/layer.h"

#include <errno.h>
#include <stdlib.h>

#include <CL/cl_layer.h>

#include "gpu/opencl/layer/environment.h"

enum {
    ENTRIES = sizeof(cl_icd_dispatch) / sizeof(void *)
};

/* ocl-icd splits OPENCL_LAYERS where it lies, so a child process would inherit only the first
 * layer, which is this one. setenv() leaves the string that the loader is walking alone. */
static void mend_layer_list(void)
{
    const char *list = getenv("OPENCL_LAYERS"), *whole = getenv(LAYERS_COPY_VARIABLE);
    if (list && whole && !strncmp(list, whole, strlen(list)) && whole[strlen(list)] == ':')
        setenv("OPENCL_LAYERS", whole, 1);
}

TANDEM_API cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name == CL_LAYER_API_VERSION)
        return answer_query(bytes_of(&version, sizeof version), size, value, size_out);
    if (name == CL_LAYER_NAME)
        return answer_query(bytes_of("Tandem", sizeof "Tandem"), size, value, size_out);
    return CL_INVALID_VALUE;
}

TANDEM_API cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                              const cl_icd_dispatch **table_out)
{
    static cl_icd_dispatch beneath, hooks;
    static const cl_icd_dispatch no_hooks;
    static _Atomic bool started;
    if (!target || !count_out || !table_out)
        return CL_INVALID_VALUE;
    int saved_errno = errno;
    mend_layer_list();
    *count_out = MIN(count, ENTRIES);
    *table_out = &no_hooks;
    if (atomic_exchange(&started, true)) {
        tandem_recorder_problem(0, "a second OpenCL loader in the process was not traced", 1);
    } else if (tandem_is_recording()) {
        memcpy(&beneath, target, *count_out * sizeof(void *));
        DRIVER = &beneath;
        calls_hook(&hooks);
        commands_hook(&hooks);
        extensions_hook(&hooks);
        kernels_hook(&hooks);
        queues_hook(&hooks);
        *table_out = &hooks;
    }
    errno = saved_errno;
    return CL_SUCCESS;
}
