/* Turns a record whose work has ended into a completion. Runs on the collector. */
#include <stdlib.h>

#include "gpu/opencl/clock.h"
#include "gpu/opencl/queue.h"

enum {
    CLOCK_BITS = 64,
    DETAILS_MAX = 512
};

/* What is known of a command, or so far of a zone. */
struct group {
    struct gpu_cover all;
    struct gpu_cover inner; /* of the parts that are shown beneath it */
    uint64_t queued;
    const char *failure; /* why a command of its own has no times */
    uint32_t settled;
    bool incomplete;
};

static uint64_t stamp(cl_event event, cl_profiling_info which)
{
    cl_ulong ticks = 0;
    return DRIVER->clGetEventProfilingInfo(event, which, sizeof ticks, &ticks, NULL) ? 0 : ticks;
}

/* Another queue's command may be timed by another device's clock. */
static bool is_of_queue(cl_event event, const tandem_cl_context *queue)
{
    cl_command_queue handle = NULL;
    DRIVER->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    return handle == queue->handle;
}

/* Adds the record's own command to `group`. False if it has not ended. */
static bool read_event(const tandem_cl_context *queue, const struct record *record,
                       struct group *group)
{
    cl_event event = record->event;
    cl_int status = CL_COMPLETE;
    cl_int error = DRIVER->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                          &status, NULL);
    if (!error && status > CL_COMPLETE)
        return false;
    if (error || status < CL_COMPLETE) {
        group->failure = "an OpenCL command failed after it was enqueued";
        return true;
    }
    if (record->kind != RECORD_COMMAND && !is_of_queue(event, queue)) {
        group->failure = "an OpenCL zone was given an event that is not from its queue";
        return true;
    }
    uint64_t start = stamp(event, CL_PROFILING_COMMAND_START);
    uint64_t end = stamp(event, CL_PROFILING_COMMAND_END);
    if (!start || end < start) {
        group->failure = "an OpenCL command was not timed: the driver gave impossible timestamps";
        return true;
    }
    gpu_cover_add(&group->all, start, end, CLOCK_BITS);
    uint64_t queued = stamp(event, CL_PROFILING_COMMAND_QUEUED);
    if (queued <= start && clock_is_fine(queue->clock))
        group->queued = queued;
    return true;
}

static struct bytes describe(const struct details *details, uint8_t text[DETAILS_MAX])
{
    static const char *const directions[] = {[HOST_TO_DEVICE] = "host to device",
                                             [DEVICE_TO_HOST] = "device to host",
                                             [DEVICE_TO_DEVICE] = "device to device"};
    uint8_t *out = text;
    if (details->global[0])
        out = gpu_put_sizes(out, "global", details->global, details->dimensions);
    if (details->local[0])
        out = gpu_put_sizes(out, "local", details->local, details->dimensions);
    if (details->bytes)
        out = put_number_attribute(out, "bytes", details->bytes);
    if (details->direction)
        out = put_string_attribute(out, "direction", bytes_of_text(directions[details->direction]));
    if (details->blocking)
        out = put_number_attribute(out, "blocking", details->blocking == BLOCKING_YES);
    return bytes_of(text, (size_t)(out - text));
}

static void complete(const struct record *record, const struct group *group)
{
    struct gpu_result result = {.start = group->all.start,
                                .end = group->all.end,
                                .queued = group->queued,
                                .child = group->inner.covered,
                                .seen_ticks = tandem_gpu_host_ticks()};
    uint8_t text[DETAILS_MAX];
    if (record->kind == RECORD_COMMAND) {
        const struct details *details = &((const struct command *)record)->details;
        result.work = details->work;
        result.attributes = describe(details, text);
    } else if (record->words > RECORD_WORDS(sizeof *record)) {
        const uint64_t *size = (const uint64_t *)(record + 1);
        result.attributes = bytes_of(size + 1, *size);
    }

    /* A zone of which some commands failed keeps the time of the others. */
    const char *failure =
        record->flags & RECORD_ENQUEUE_FAILED ? "an OpenCL enqueue failed" : group->failure;
    if (group->incomplete)
        result.failure = "an OpenCL zone was not timed: work inside it was dropped";
    else if (result.start)
        tandem_recorder_problem(record->launch.span.site, failure, failure != NULL);
    else if (failure)
        result.failure = failure;
    else if (record->children)
        result.failure = "an OpenCL zone was not timed: nothing inside it was";
    else
        result.failure = "an OpenCL zone held no command: pass tandem_cl_event() to the enqueue";
    tandem_gpu_complete(&record->launch, &result);
}

static void add_to_parent(tandem_cl_context *queue, const struct record *record,
                          const struct group *group)
{
    struct group *parent = table_get(&queue->groups, record->parent);
    if (!parent) {
        parent = calloc(1, sizeof *parent);
        if (!parent || !table_put(&queue->groups, record->parent, parent)) {
            free(parent);
            tandem_recorder_problem(0, "OpenCL work was dropped: out of memory", 1);
            return;
        }
    }
    parent->settled++;
    parent->incomplete |= group->incomplete;
    if (!parent->queued)
        parent->queued = group->queued;
    gpu_cover_add(&parent->all, group->all.start, group->all.end, CLOCK_BITS);
    if (record->kind != RECORD_MEMBER)
        gpu_cover_add(&parent->inner, group->all.start, group->all.end, CLOCK_BITS);
    else if (group->failure)
        parent->failure = group->failure;
}

bool record_settle(tandem_cl_context *queue, const struct record *record)
{
    struct group group = {0};
    if (record->children) {
        const struct group *inside = table_get(&queue->groups, record->launch.span.id);
        if (!inside || inside->settled != record->children)
            return false;
        group = *inside;
    }
    if (record->event && !read_event(queue, record, &group))
        return false;
    group.incomplete |= (record->flags & RECORD_INCOMPLETE) != 0;

    if (record->children)
        free(table_remove(&queue->groups, record->launch.span.id));
    if (record->kind != RECORD_MEMBER)
        complete(record, &group);
    if (record->parent)
        add_to_parent(queue, record, &group);
    if (record->flags & RECORD_PUBLISHED)
        spans_remove(record->event);
    if (record->event)
        DRIVER->clReleaseEvent(record->event);
    return true;
}
