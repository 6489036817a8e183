#include "gpu/cuda/call_list.h"

/* cuda.h makes most of these names macros, so each is pasted or quoted where it first appears. */
#define ENTRY(text, id, role, per_thread, stream, object, size) \
    {{.name = (text), .function = "CUDA driver"}, id, role, per_thread, stream, object, size},

/* The variant for per-thread default streams takes the same arguments. */
#define WITH_VARIANT(text, id, suffix, role, stream, object, size) \
    ENTRY(text, id, role, false, stream, object, size)             \
    ENTRY(text, id##suffix, role, true, stream, object, size)

#define NONE NO_ARGUMENT

#define ON_DEFAULT_STREAM(name, version, role) \
    WITH_VARIANT(#name, CUPTI_DRIVER_TRACE_CBID_##name##version, _ptds, role, NONE, NONE, NONE)

#define ON_STREAM(name, version, role)                                        \
    WITH_VARIANT(#name, CUPTI_DRIVER_TRACE_CBID_##name##version, _ptsz, role, \
                 offsetof(name##version##_params, hStream), NONE, NONE)

#define ON_STREAM_AND_EVENT(name, role)                              \
    WITH_VARIANT(#name, CUPTI_DRIVER_TRACE_CBID_##name, _ptsz, role, \
                 offsetof(name##_params, hStream), offsetof(name##_params, hEvent), NONE)

#define ON_OBJECT(name, version, role, object)                               \
    ENTRY(#name, CUPTI_DRIVER_TRACE_CBID_##name##version, role, false, NONE, \
          offsetof(name##version##_params, object), NONE)

#define ALLOCATOR(name, version, size)                                                      \
    ENTRY(#name, CUPTI_DRIVER_TRACE_CBID_##name##version, CALL_ALLOCATE, false, NONE, NONE, \
          offsetof(name##version##_params, size))

#define STREAM_ALLOCATOR(name)                                                            \
    WITH_VARIANT(#name, CUPTI_DRIVER_TRACE_CBID_##name, _ptsz, CALL_ALLOCATE, NONE, NONE, \
                 offsetof(name##_params, bytesize))

#define BARE(name, version, role) \
    ENTRY(#name, CUPTI_DRIVER_TRACE_CBID_##name##version, role, false, NONE, NONE, NONE)

/* clang-format off */
struct call call_list[] = {
    ON_STREAM(cuLaunchKernel, , CALL_KERNEL)
    ON_STREAM(cuLaunchCooperativeKernel, , CALL_KERNEL)
    WITH_VARIANT("cuLaunchKernelEx", CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, _ptsz,
                 CALL_KERNEL_EX, offsetof(cuLaunchKernelEx_params, config), NONE, NONE)
    ON_STREAM(cuGraphLaunch, , CALL_GRAPH)
    ON_STREAM(cuLaunchHostFunc, , CALL_PLAIN)

    ON_DEFAULT_STREAM(cuMemcpy, , CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyHtoD, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyDtoH, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyHtoA, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyAtoH, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpy2D, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpy2DUnaligned, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpy3D, _v2, CALL_BLOCKING_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyDtoD, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyDtoA, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyAtoD, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyAtoA, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpyPeer, , CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemcpy3DPeer, , CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemsetD8, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemsetD16, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemsetD32, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemsetD2D8, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemsetD2D16, _v2, CALL_TRANSFER)
    ON_DEFAULT_STREAM(cuMemsetD2D32, _v2, CALL_TRANSFER)

    ON_STREAM(cuMemcpyAsync, , CALL_TRANSFER)
    ON_STREAM(cuMemcpyHtoDAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpyDtoHAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpyDtoDAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpyHtoAAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpyAtoHAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpy2DAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpy3DAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpyPeerAsync, , CALL_TRANSFER)
    ON_STREAM(cuMemcpy3DPeerAsync, , CALL_TRANSFER)
    ON_STREAM(cuMemsetD8Async, , CALL_TRANSFER)
    ON_STREAM(cuMemsetD16Async, , CALL_TRANSFER)
    ON_STREAM(cuMemsetD32Async, , CALL_TRANSFER)
    ON_STREAM(cuMemsetD2D8Async, , CALL_TRANSFER)
    ON_STREAM(cuMemsetD2D16Async, , CALL_TRANSFER)
    ON_STREAM(cuMemsetD2D32Async, , CALL_TRANSFER)

    ON_STREAM(cuStreamSynchronize, , CALL_AWAIT_STREAM)
    ON_OBJECT(cuEventSynchronize, , CALL_AWAIT_EVENT, hEvent)
    BARE(cuCtxSynchronize, , CALL_AWAIT_CONTEXT)
    ON_STREAM_AND_EVENT(cuEventRecord, CALL_RECORD)
    ON_STREAM_AND_EVENT(cuEventRecordWithFlags, CALL_RECORD_WITH_FLAGS)
    ON_STREAM_AND_EVENT(cuStreamWaitEvent, CALL_WAIT_EVENT)
    ON_STREAM(cuStreamBeginCapture, _v2, CALL_BEGIN_CAPTURE)
    ON_STREAM(cuStreamEndCapture, , CALL_END_CAPTURE)

    ALLOCATOR(cuMemAlloc, _v2, bytesize)
    ALLOCATOR(cuMemAllocManaged, , bytesize)
    ALLOCATOR(cuMemAllocHost, _v2, bytesize)
    ALLOCATOR(cuMemHostAlloc, , bytesize)
    ALLOCATOR(cuMemCreate, , size)
    STREAM_ALLOCATOR(cuMemAllocAsync)
    STREAM_ALLOCATOR(cuMemAllocFromPoolAsync)
    ENTRY("cuMemAllocPitch", CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2, CALL_ALLOCATE_PITCHED,
          false, NONE, offsetof(cuMemAllocPitch_v2_params, pPitch),
          offsetof(cuMemAllocPitch_v2_params, Height))
    ON_OBJECT(cuMemFree, _v2, CALL_FREE, dptr)
    ON_OBJECT(cuMemFreeHost, , CALL_FREE, p)
    ON_OBJECT(cuMemRelease, , CALL_FREE, handle)
    WITH_VARIANT("cuMemFreeAsync", CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync, _ptsz, CALL_FREE, NONE,
                 offsetof(cuMemFreeAsync_params, dptr), NONE)

    BARE(cuCtxDestroy, _v2, CALL_DESTROY_CONTEXT)
    BARE(cuDevicePrimaryCtxReset, , CALL_DESTROY_CONTEXT)
    BARE(cuDevicePrimaryCtxReset, _v2, CALL_DESTROY_CONTEXT)
    ENTRY("cuStreamDestroy", CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2, CALL_DESTROY_STREAM, false,
          offsetof(cuStreamDestroy_v2_params, hStream), NONE, NONE)
    ON_OBJECT(cuEventDestroy, _v2, CALL_DESTROY_EVENT, hEvent)
    BARE(cuProfilerStart, , CALL_PROFILER_START)
    BARE(cuProfilerStop, , CALL_PROFILER_STOP)

#if CUDA_VERSION >= 12030
    ON_STREAM(cuStreamBeginCaptureToGraph, , CALL_BEGIN_CAPTURE)
#endif
#if CUDA_VERSION >= 12080
    ON_STREAM(cuMemcpyBatchAsync, , CALL_TRANSFER)
    ON_STREAM(cuMemcpy3DBatchAsync, , CALL_TRANSFER)
#endif
#if CUDA_VERSION >= 13000
    ON_STREAM(cuMemcpyBatchAsync, _v2, CALL_TRANSFER)
    ON_STREAM(cuMemcpy3DBatchAsync, _v2, CALL_TRANSFER)
    ON_OBJECT(cuCtxSynchronize, _v2, CALL_AWAIT_CONTEXT, ctx)
#endif
};
/* clang-format on */

const size_t call_count = COUNT_OF(call_list);
