// Tracy's CUDA macros, on <tandem/cuda.h>. Results are collected in the background.
#ifndef TANDEM_TRACY_CUDA_HPP
#define TANDEM_TRACY_CUDA_HPP

#include "Tracy.hpp"

#ifdef TANDEM_TRACY_ENABLED

#include <tandem/cuda.h>

namespace tracy
{
class CUDACtx
{
  public:
    static CUDACtx *Create()
    {
        return new CUDACtx;
    }
    static void Destroy(CUDACtx *context)
    {
        delete context;
    }

    CUDACtx(const CUDACtx &) = delete;
    CUDACtx &operator=(const CUDACtx &) = delete;

    // Attaches to CUPTI, which then reports every kernel and copy.
    void StartProfiling()
    {
        if (!context_)
            tandem_cuda_context_create(&context_);
    }

    // Collects what has finished. CUPTI stays attached: only a pause leaves later work out.
    void StopProfiling()
    {
        tandem_cuda_context_destroy(context_);
        context_ = nullptr;
    }

    // Tracks are named after their devices and streams.
    void Name(const char * /* name */, uint16_t /* size */)
    {
    }
    void Collect()
    {
    }

  private:
    CUDACtx() = default;
    ~CUDACtx()
    {
        StopProfiling();
    }

    tandem_cuda_context *context_ = nullptr;
};
} // namespace tracy

#else

namespace tracy
{
class CUDACtx;
} // namespace tracy

#endif

#define TracyCUDAContext() TANDEM_TRACY_OR(nullptr, tracy::CUDACtx::Create())
#define TracyCUDAContextDestroy(context) TANDEM_TRACY(tracy::CUDACtx::Destroy(context))
#define TracyCUDAContextName(context, name, size) TANDEM_TRACY((context)->Name(name, size))
#define TracyCUDAStartProfiling(context) TANDEM_TRACY((context)->StartProfiling())
#define TracyCUDAStopProfiling(context) TANDEM_TRACY((context)->StopProfiling())
#define TracyCUDACollect(context) TANDEM_TRACY((context)->Collect())

#endif
