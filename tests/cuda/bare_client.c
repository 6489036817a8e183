/* The least that a CUPTI client can do to get each kernel and the call that launched it: the
 * baseline for Tandem's overhead. It is injected as Tandem is, and only counts. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/cuda/libraries.h"

enum {
    BUFFER_BYTES = 1 << 20
};

static _Atomic size_t records;

static void CUPTIAPI on_call(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *)
{
}

/* Buffers are reused, so that the baseline pays for fresh pages no more than Tandem does. */
static uint8_t *_Atomic spares[8];

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *records_max)
{
    *bytes = NULL;
    for (size_t i = 0; i < sizeof spares / sizeof *spares && !*bytes; i++)
        *bytes = atomic_exchange(&spares[i], NULL);
    if (!*bytes)
        *bytes = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *records_max = 0;
}

static void CUPTIAPI take_back(CUcontext, uint32_t, uint8_t *bytes, size_t, size_t used)
{
    size_t count = 0;
    for (CUpti_Activity *record = NULL;
         cupti.cuptiActivityGetNextRecord(bytes, used, &record) == CUPTI_SUCCESS;)
        count++;
    records += count;
    for (size_t i = 0; i < sizeof spares / sizeof *spares && bytes; i++)
        bytes = atomic_exchange(&spares[i], bytes);
    free(bytes);
}

/* A baseline that traced nothing would make any profiler look slow. */
static void finish(void)
{
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (records)
        return;
    fputs("the bare CUPTI client got no record\n", stderr);
    _Exit(1);
}

__attribute__((visibility("default"))) int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber;
    if (driver_load() || cupti_load() || cupti.cuptiSubscribe(&subscriber, on_call, NULL) ||
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                  CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
        cupti.cuptiActivityRegisterCallbacks(lend, take_back) ||
        cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) {
        fputs("the bare CUPTI client cannot attach\n", stderr);
        _Exit(1);
    }
    atexit(finish);
    return 1;
}
