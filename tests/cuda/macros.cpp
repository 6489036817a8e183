// The macros from C++, in a program that is not linked to the driver.
#include <cerrno>
#include <cstdio>

#include <tandem/cuda.h>

int main()
{
    tandem_cuda_context *context = nullptr;
    errno = EDOM;
    const tandem_status status = tandem_cuda_context_create(&context);
    {
        TANDEM_CUDA_ZONE(context, "scoped", nullptr);
        TANDEM_CUDA_ZONE_BEGIN(context, inner, "explicit", 0);
        TANDEM_CUDA_ZONE_END(inner);
    }
    tandem_cuda_calibrate(context);
    const bool created = context != nullptr;
    tandem_cuda_context_destroy(context);
    const bool kept_errno = errno == EDOM;
    std::printf("status %d, %s\n", status, created ? "a context" : "no context");
    return kept_errno && tandem_cuda_context_create(nullptr) == TANDEM_ERROR_ARGUMENT ? 0 : 1;
}
