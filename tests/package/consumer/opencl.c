/* One kernel, "square", in a GPU zone, "squares". */
#define CL_TARGET_OPENCL_VERSION 120

#include <stdio.h>

#include <tandem/opencl.h>

int main(void)
{
    const char *source = "kernel void square(global int *x) { *x *= *x; }";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        fputs("there is no OpenCL device\n", stderr);
        return 1;
    }
    cl_int number = 7;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof number, &number, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "square", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);

    tandem_cl_context *gpu;
    tandem_cl_context_create(queue, "queue", &gpu);
    {
        TANDEM_CL_ZONE(gpu, "squares");
        clEnqueueTask(queue, kernel, 0, NULL, tandem_cl_event(gpu));
    }
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof number, &number, 0, NULL, NULL);
    tandem_cl_context_destroy(gpu);
    return number != 7 * 7;
}
