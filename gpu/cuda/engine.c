#include "gpu/cuda/engine.h"

#include <errno.h>
#include <stdlib.h>

#include "gpu/cuda/tracing.h"

_Atomic(enum engine_method) engine_method;

static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static const char *driver_failure;

static struct {
    char (*names)[256];
    _Atomic uint32_t count; /* set after the names are */
} devices;

void engine_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void engine_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void read_devices(void)
{
    int saved_errno = errno, count = 0;
    if (driver.cuDeviceGetCount(&count) == CUDA_SUCCESS && count > 0)
        devices.names = calloc((size_t)count, sizeof *devices.names);
    for (int i = 0; devices.names && i < count; i++)
        driver.cuDeviceGetName(devices.names[i], sizeof *devices.names - 1, i);
    devices.count = devices.names ? (uint32_t)count : 0;
    errno = saved_errno;
}

void engine_learn_devices(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_devices);
}

const char *engine_device_name(uint32_t device)
{
    return device < devices.count ? devices.names[device] : NULL;
}

static void report_no_driver(const char *reason)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&said))
        return;
    tandem_recorder_say("no CUDA work is recorded: cannot use the driver: %s", reason);
    tandem_recorder_problem(0, "no CUDA work was recorded: there is no usable driver", 1);
}

static void load_driver(void)
{
    driver_failure = driver_load();
}

static bool have_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    if (driver_failure)
        report_no_driver(driver_failure);
    return !driver_failure;
}

/* CUDA does not survive a fork, and CUPTI hangs if it is flushed in the child. */
static void after_fork_in_child(void)
{
    engine_method = METHOD_NONE;
}

static void choose_method(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
    const char *failure = cupti_load();
    if (!failure)
        failure = tracing_start();
    if (!failure)
        return;
    tandem_recorder_say("CUDA kernels and copies are not traced, only TANDEM_CUDA_ZONE: %s",
                        failure);
    tandem_recorder_problem(0, "CUDA kernels and copies were not traced: CUPTI is not available",
                            1);
    engine_method = METHOD_EVENTS;
}

static void choose_method_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_method);
}

bool engine_start(void)
{
    if (!have_driver())
        return false;
    /* Under `tandem record` this calls InitializeInjection(), so nothing may be locked here. */
    CUresult result = driver.cuInit(0);
    if (result != CUDA_SUCCESS) {
        const char *text = NULL;
        driver.cuGetErrorString(result, &text);
        report_no_driver(text ? text : "cuInit failed");
        return false;
    }
    engine_learn_devices();
    choose_method_once();
    return true;
}

/* The driver calls this while it initialises, if CUDA_INJECTION64_PATH names this library. It
 * reports success whatever happens, since the program has to run either way. */
TANDEM_API int InitializeInjection(void);
int InitializeInjection(void)
{
    int saved_errno = errno;
    if (tandem_is_recording() && have_driver())
        choose_method_once();
    errno = saved_errno;
    return 1;
}
