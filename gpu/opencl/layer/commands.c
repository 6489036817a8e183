/* Every command that a program can enqueue through the loader. */
#include "gpu/opencl/layer/layer.h"

typedef void svm_free_callback(cl_command_queue, cl_uint, void **, void *);

static struct details launch_of(cl_uint dimensions, const size_t *global, const size_t *local)
{
    struct details details = {.work = GPU_WORK_KERNEL};
    /* Any other number makes the call fail, and says nothing of the arrays' lengths. */
    if (global && dimensions <= DIMENSIONS_MAX)
        details.dimensions = (uint8_t)dimensions;
    for (cl_uint i = 0; i < details.dimensions; i++) {
        details.global[i] = global[i];
        details.local[i] = local ? local[i] : 0;
    }
    return details;
}

static struct details copy_of(enum direction direction, uint64_t bytes)
{
    return (struct details){.work = GPU_WORK_COPY, .direction = direction, .bytes = bytes};
}

/* A mapping that discards the contents moves none. */
static struct details map_of(cl_map_flags flags, cl_bool blocking, uint64_t bytes)
{
    return transfer_of(flags & CL_MAP_WRITE_INVALIDATE_REGION ? DIRECTION_NONE : DEVICE_TO_HOST,
                       blocking, bytes);
}

static struct details migration_of(cl_mem_migration_flags flags)
{
    return copy_of(flags & CL_MIGRATE_MEM_OBJECT_HOST ? DEVICE_TO_HOST : HOST_TO_DEVICE, 0);
}

static uint64_t volume(const size_t *region)
{
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static uint64_t image_bytes(cl_mem image, const size_t *region)
{
    size_t element = 0;
    DRIVER->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return element * volume(region);
}

static void *map_end(struct enqueue *enqueue, void *mapped, cl_int result, cl_int *error)
{
    enqueue_end(enqueue, result);
    if (error)
        *error = result;
    return mapped;
}

/* ---- Kernels --------------------------------------------------------------------------------- */

static cl_int hook_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                                          cl_uint dimensions, const size_t *offset,
                                          const size_t *global, const size_t *local, WAITS)
{
    tandem_site *site = kernel_site(kernel);
    ENQUEUE_AS(clEnqueueNDRangeKernel, site ? site : &call_site,
               launch_of(dimensions, global, local));
    return enqueue_end(&enqueue, DRIVER->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset,
                                                                global, local, WAITS_DOWN));
}

static cl_int hook_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAITS)
{
    tandem_site *site = kernel_site(kernel);
    ENQUEUE_AS(clEnqueueTask, site ? site : &call_site, work_of(GPU_WORK_KERNEL, 0));
    return enqueue_end(&enqueue, DRIVER->clEnqueueTask(queue, kernel, WAITS_DOWN));
}

static cl_int hook_clEnqueueNativeKernel(cl_command_queue queue, void (*run)(void *),
                                         void *arguments, size_t size, cl_uint count,
                                         const cl_mem *buffers, const void **places, WAITS)
{
    ENQUEUE(clEnqueueNativeKernel, work_of(GPU_WORK_KERNEL, 0));
    return enqueue_end(&enqueue, DRIVER->clEnqueueNativeKernel(queue, run, arguments, size, count,
                                                               buffers, places, WAITS_DOWN));
}

/* ---- Buffers --------------------------------------------------------------------------------- */

static cl_int hook_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                       size_t offset, size_t size, void *host, WAITS)
{
    ENQUEUE(clEnqueueReadBuffer, transfer_of(DEVICE_TO_HOST, blocking, size));
    return enqueue_end(&enqueue, DRIVER->clEnqueueReadBuffer(queue, buffer, blocking, offset, size,
                                                             host, WAITS_DOWN));
}

static cl_int hook_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                        size_t offset, size_t size, const void *host, WAITS)
{
    ENQUEUE(clEnqueueWriteBuffer, transfer_of(HOST_TO_DEVICE, blocking, size));
    return enqueue_end(&enqueue, DRIVER->clEnqueueWriteBuffer(queue, buffer, blocking, offset, size,
                                                              host, WAITS_DOWN));
}

static cl_int hook_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                                       size_t from_offset, size_t to_offset, size_t size, WAITS)
{
    ENQUEUE(clEnqueueCopyBuffer, copy_of(DEVICE_TO_DEVICE, size));
    return enqueue_end(&enqueue, DRIVER->clEnqueueCopyBuffer(queue, from, to, from_offset,
                                                             to_offset, size, WAITS_DOWN));
}

static cl_int hook_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                           const size_t *origin, const size_t *host_origin,
                                           const size_t *region, size_t row, size_t slice,
                                           size_t host_row, size_t host_slice, void *host, WAITS)
{
    ENQUEUE(clEnqueueReadBufferRect, transfer_of(DEVICE_TO_HOST, blocking, volume(region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueReadBufferRect(
                                     queue, buffer, blocking, origin, host_origin, region, row,
                                     slice, host_row, host_slice, host, WAITS_DOWN));
}

static cl_int hook_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                            const size_t *origin, const size_t *host_origin,
                                            const size_t *region, size_t row, size_t slice,
                                            size_t host_row, size_t host_slice, const void *host,
                                            WAITS)
{
    ENQUEUE(clEnqueueWriteBufferRect, transfer_of(HOST_TO_DEVICE, blocking, volume(region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueWriteBufferRect(
                                     queue, buffer, blocking, origin, host_origin, region, row,
                                     slice, host_row, host_slice, host, WAITS_DOWN));
}

static cl_int hook_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                           const size_t *from_origin, const size_t *to_origin,
                                           const size_t *region, size_t from_row, size_t from_slice,
                                           size_t to_row, size_t to_slice, WAITS)
{
    ENQUEUE(clEnqueueCopyBufferRect, copy_of(DEVICE_TO_DEVICE, volume(region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueCopyBufferRect(
                                     queue, from, to, from_origin, to_origin, region, from_row,
                                     from_slice, to_row, to_slice, WAITS_DOWN));
}

static cl_int hook_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                       size_t pattern_size, size_t offset, size_t size, WAITS)
{
    ENQUEUE(clEnqueueFillBuffer, work_of(GPU_WORK_FILL, size));
    return enqueue_end(&enqueue, DRIVER->clEnqueueFillBuffer(queue, buffer, pattern, pattern_size,
                                                             offset, size, WAITS_DOWN));
}

static void *hook_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                     cl_map_flags flags, size_t offset, size_t size, WAITS,
                                     cl_int *error)
{
    ENQUEUE(clEnqueueMapBuffer, map_of(flags, blocking, size));
    cl_int result;
    void *mapped = DRIVER->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size,
                                              WAITS_DOWN, &result);
    return map_end(&enqueue, mapped, result, error);
}

static cl_int hook_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *mapped,
                                           WAITS)
{
    ENQUEUE(clEnqueueUnmapMemObject, work_of(GPU_WORK_COPY, 0));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueUnmapMemObject(queue, memory, mapped, WAITS_DOWN));
}

static cl_int hook_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count,
                                              const cl_mem *objects, cl_mem_migration_flags flags,
                                              WAITS)
{
    ENQUEUE(clEnqueueMigrateMemObjects, migration_of(flags));
    return enqueue_end(
        &enqueue, DRIVER->clEnqueueMigrateMemObjects(queue, count, objects, flags, WAITS_DOWN));
}

/* ---- Images ---------------------------------------------------------------------------------- */

static cl_int hook_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                      const size_t *origin, const size_t *region, size_t row,
                                      size_t slice, void *host, WAITS)
{
    ENQUEUE(clEnqueueReadImage, transfer_of(DEVICE_TO_HOST, blocking, image_bytes(image, region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueReadImage(queue, image, blocking, origin, region,
                                                            row, slice, host, WAITS_DOWN));
}

static cl_int hook_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                       const size_t *origin, const size_t *region, size_t row,
                                       size_t slice, const void *host, WAITS)
{
    ENQUEUE(clEnqueueWriteImage, transfer_of(HOST_TO_DEVICE, blocking, image_bytes(image, region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueWriteImage(queue, image, blocking, origin, region,
                                                             row, slice, host, WAITS_DOWN));
}

static cl_int hook_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                                      const size_t *from_origin, const size_t *to_origin,
                                      const size_t *region, WAITS)
{
    ENQUEUE(clEnqueueCopyImage, copy_of(DEVICE_TO_DEVICE, image_bytes(from, region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueCopyImage(queue, from, to, from_origin, to_origin,
                                                            region, WAITS_DOWN));
}

static cl_int hook_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                              const size_t *origin, const size_t *region,
                                              size_t offset, WAITS)
{
    ENQUEUE(clEnqueueCopyImageToBuffer, copy_of(DEVICE_TO_DEVICE, image_bytes(image, region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueCopyImageToBuffer(queue, image, buffer, origin,
                                                                    region, offset, WAITS_DOWN));
}

static cl_int hook_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                              size_t offset, const size_t *origin,
                                              const size_t *region, WAITS)
{
    ENQUEUE(clEnqueueCopyBufferToImage, copy_of(DEVICE_TO_DEVICE, image_bytes(image, region)));
    return enqueue_end(&enqueue, DRIVER->clEnqueueCopyBufferToImage(queue, buffer, image, offset,
                                                                    origin, region, WAITS_DOWN));
}

static cl_int hook_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *color,
                                      const size_t *origin, const size_t *region, WAITS)
{
    ENQUEUE(clEnqueueFillImage, work_of(GPU_WORK_FILL, image_bytes(image, region)));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueFillImage(queue, image, color, origin, region, WAITS_DOWN));
}

static void *hook_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                    cl_map_flags flags, const size_t *origin, const size_t *region,
                                    size_t *row, size_t *slice, WAITS, cl_int *error)
{
    ENQUEUE(clEnqueueMapImage, map_of(flags, blocking, image_bytes(image, region)));
    cl_int result;
    void *mapped = DRIVER->clEnqueueMapImage(queue, image, blocking, flags, origin, region, row,
                                             slice, WAITS_DOWN, &result);
    return map_end(&enqueue, mapped, result, error);
}

/* ---- Shared virtual memory ------------------------------------------------------------------- */

static cl_int hook_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *to,
                                      const void *from, size_t size, WAITS)
{
    ENQUEUE(clEnqueueSVMMemcpy, transfer_of(DIRECTION_NONE, blocking, size));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueSVMMemcpy(queue, blocking, to, from, size, WAITS_DOWN));
}

static cl_int hook_clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern,
                                       size_t pattern_size, size_t size, WAITS)
{
    ENQUEUE(clEnqueueSVMMemFill, work_of(GPU_WORK_FILL, size));
    return enqueue_end(
        &enqueue, DRIVER->clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size, WAITS_DOWN));
}

static cl_int hook_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags,
                                   void *memory, size_t size, WAITS)
{
    ENQUEUE(clEnqueueSVMMap, map_of(flags, blocking, size));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueSVMMap(queue, blocking, flags, memory, size, WAITS_DOWN));
}

static cl_int hook_clEnqueueSVMUnmap(cl_command_queue queue, void *memory, WAITS)
{
    ENQUEUE(clEnqueueSVMUnmap, work_of(GPU_WORK_COPY, 0));
    return enqueue_end(&enqueue, DRIVER->clEnqueueSVMUnmap(queue, memory, WAITS_DOWN));
}

static cl_int hook_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count,
                                          const void **pointers, const size_t *sizes,
                                          cl_mem_migration_flags flags, WAITS)
{
    ENQUEUE(clEnqueueSVMMigrateMem, migration_of(flags));
    return enqueue_end(
        &enqueue, DRIVER->clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, WAITS_DOWN));
}

static cl_int hook_clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **pointers,
                                    svm_free_callback *release, void *argument, WAITS)
{
    ENQUEUE(clEnqueueSVMFree, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(
        &enqueue, DRIVER->clEnqueueSVMFree(queue, count, pointers, release, argument, WAITS_DOWN));
}

/* ---- Synchronisation ------------------------------------------------------------------------- */

static cl_int hook_clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS)
{
    ENQUEUE(clEnqueueMarkerWithWaitList, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(&enqueue, DRIVER->clEnqueueMarkerWithWaitList(queue, WAITS_DOWN));
}

static cl_int hook_clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITS)
{
    ENQUEUE(clEnqueueBarrierWithWaitList, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(&enqueue, DRIVER->clEnqueueBarrierWithWaitList(queue, WAITS_DOWN));
}

static cl_int hook_clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    const cl_uint wait_count = 0;
    const cl_event *wait_list = NULL;
    ENQUEUE(clEnqueueMarker, work_of(GPU_WORK_WAIT, 0));
    /* This call must fail if the program gave no event. */
    return enqueue_end(&enqueue, DRIVER->clEnqueueMarker(queue, event));
}

static cl_int hook_clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count,
                                             const cl_mem *objects, WAITS)
{
    ENQUEUE(clEnqueueAcquireGLObjects, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueAcquireGLObjects(queue, count, objects, WAITS_DOWN));
}

static cl_int hook_clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint count,
                                             const cl_mem *objects, WAITS)
{
    ENQUEUE(clEnqueueReleaseGLObjects, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueReleaseGLObjects(queue, count, objects, WAITS_DOWN));
}

static cl_int hook_clEnqueueAcquireEGLObjectsKHR(cl_command_queue queue, cl_uint count,
                                                 const cl_mem *objects, WAITS)
{
    ENQUEUE(clEnqueueAcquireEGLObjectsKHR, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueAcquireEGLObjectsKHR(queue, count, objects, WAITS_DOWN));
}

static cl_int hook_clEnqueueReleaseEGLObjectsKHR(cl_command_queue queue, cl_uint count,
                                                 const cl_mem *objects, WAITS)
{
    ENQUEUE(clEnqueueReleaseEGLObjectsKHR, work_of(GPU_WORK_WAIT, 0));
    return enqueue_end(&enqueue,
                       DRIVER->clEnqueueReleaseEGLObjectsKHR(queue, count, objects, WAITS_DOWN));
}

void commands_hook(cl_icd_dispatch *table)
{
    HOOK(table, clEnqueueNDRangeKernel);
    HOOK(table, clEnqueueTask);
    HOOK(table, clEnqueueNativeKernel);
    HOOK(table, clEnqueueReadBuffer);
    HOOK(table, clEnqueueWriteBuffer);
    HOOK(table, clEnqueueCopyBuffer);
    HOOK(table, clEnqueueReadBufferRect);
    HOOK(table, clEnqueueWriteBufferRect);
    HOOK(table, clEnqueueCopyBufferRect);
    HOOK(table, clEnqueueFillBuffer);
    HOOK(table, clEnqueueMapBuffer);
    HOOK(table, clEnqueueUnmapMemObject);
    HOOK(table, clEnqueueMigrateMemObjects);
    HOOK(table, clEnqueueReadImage);
    HOOK(table, clEnqueueWriteImage);
    HOOK(table, clEnqueueCopyImage);
    HOOK(table, clEnqueueCopyImageToBuffer);
    HOOK(table, clEnqueueCopyBufferToImage);
    HOOK(table, clEnqueueFillImage);
    HOOK(table, clEnqueueMapImage);
    HOOK(table, clEnqueueSVMMemcpy);
    HOOK(table, clEnqueueSVMMemFill);
    HOOK(table, clEnqueueSVMMap);
    HOOK(table, clEnqueueSVMUnmap);
    HOOK(table, clEnqueueSVMMigrateMem);
    HOOK(table, clEnqueueSVMFree);
    HOOK(table, clEnqueueMarkerWithWaitList);
    HOOK(table, clEnqueueBarrierWithWaitList);
    HOOK(table, clEnqueueMarker);
    HOOK(table, clEnqueueAcquireGLObjects);
    HOOK(table, clEnqueueReleaseGLObjects);
    HOOK(table, clEnqueueAcquireEGLObjectsKHR);
    HOOK(table, clEnqueueReleaseEGLObjectsKHR);
}
