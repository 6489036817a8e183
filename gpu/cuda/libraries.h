/* The driver and CUPTI, loaded at run time. Only what both CUDA 12.0 and 13 have is used. */
#ifndef TANDEM_GPU_CUDA_LIBRARIES_H
#define TANDEM_GPU_CUDA_LIBRARIES_H

#include <cupti.h>

/* Newer headers rename this to a version that older drivers lack. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

/* cuda.h's macros give these their version suffixes, as members and as symbols. */
#define DRIVER_FUNCTIONS(X)     \
    X(cuCtxGetCurrent)          \
    X(cuCtxGetDevice)           \
    X(cuCtxGetId)               \
    X(cuCtxPopCurrent)          \
    X(cuCtxPushCurrent)         \
    X(cuDeviceGetCount)         \
    X(cuDeviceGetName)          \
    X(cuDevicePrimaryCtxRetain) \
    X(cuDriverGetVersion)       \
    X(cuEventCreate)            \
    X(cuEventDestroy)           \
    X(cuEventElapsedTime)       \
    X(cuEventQuery)             \
    X(cuEventRecord)            \
    X(cuGetErrorString)         \
    X(cuInit)                   \
    X(cuStreamCreate)           \
    X(cuStreamDestroy)          \
    X(cuStreamGetCtx)           \
    X(cuStreamGetId)            \
    X(cuStreamIsCapturing)      \
    X(cuThreadExchangeStreamCaptureMode)

#define CUPTI_FUNCTIONS(X)               \
    X(cuptiActivityDisable)              \
    X(cuptiActivityEnable)               \
    X(cuptiActivityFlushAll)             \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiEnableCallback)               \
    X(cuptiGetContextId)                 \
    X(cuptiGetDeviceId)                  \
    X(cuptiGetResultString)              \
    X(cuptiGetStreamIdEx)                \
    X(cuptiGetTimestamp)                 \
    X(cuptiGetVersion)                   \
    X(cuptiSubscribe)                    \
    X(cuptiUnsubscribe)

#define LIBRARY_MEMBER(name) typeof(name) *(name);
extern struct driver {
    DRIVER_FUNCTIONS(LIBRARY_MEMBER)
} driver;
extern struct cupti {
    CUPTI_FUNCTIONS(LIBRARY_MEMBER)
} cupti;

/* Each is called once, and returns NULL or the reason for failing, in static storage. */
const char *driver_load(void);

/* Needs a driver that has started to initialise: without one, some versions of CUPTI crash. */
const char *cupti_load(void);

#endif
