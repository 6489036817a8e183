#include "tool/viewer/request.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

void request_refuse(struct request *request, char *message)
{
    if (request->error)
        free(message);
    else
        request->error = message;
}

bool request_has(const struct request *request, const char *name)
{
    return request->parameter(request->connection, name).data;
}

const char *request_text(struct request *request, const char *name)
{
    struct bytes value = request->parameter(request->connection, name);
    const char *text = (const char *)value.data;
    if (text && strlen(text) == value.size)
        return text;
    request_refuse(request, text_format("'%s' is missing, or is not text", name));
    return "";
}

bool take_integer(const char **text, int64_t least, int64_t most, int64_t *value)
{
    if (!isdigit((unsigned char)(*text)[**text == '-']))
        return false;
    char *end;
    errno = 0;
    *value = strtoll(*text, &end, 10);
    *text = end;
    return !errno && *value >= least && *value <= most;
}

int64_t request_integer(struct request *request, const char *name, int64_t least, int64_t most)
{
    const char *text = request_text(request, name);
    int64_t value;
    if (take_integer(&text, least, most, &value) && !*text)
        return value;
    request_refuse(request, text_format("'%s' must be an integer from %" PRId64 " to %" PRId64,
                                        name, least, most));
    return least;
}

int64_t request_time(struct request *request, const char *name)
{
    return request->trace->start_ns + request_integer(request, name, -PAGE_NS_MAX, PAGE_NS_MAX);
}

size_t request_track_count(const struct request *request)
{
    return request->trace->tracks.count + (request->events ? request->events->tracks.count : 0);
}

size_t request_track(struct request *request)
{
    return (size_t)request_integer(request, "track", 0, (int64_t)request_track_count(request) - 1);
}

const struct event_track *request_event_track(const struct request *request, size_t index)
{
    size_t first = request->trace->tracks.count;
    return index < first ? NULL : request->events->tracks.items[index - first];
}

json_t *page_stack(const struct request *request, const struct trace_process *process,
                   struct bytes addresses, int64_t ns)
{
    json_t *stack = json_array();
    stack_frames frames = {0};
    if (addresses.size)
        symbols_resolve(request->edition->symbols, process, addresses, ns, &frames);
    for (size_t i = 0; i < frames.count; i++) {
        char *text = stack_frame_text(&frames.items[i]);
        json_array_append_new(stack, json_pack("{so sb}", "text", page_text(text), "inlined",
                                               frames.items[i].inlined));
        free(text);
    }
    free(frames.items);
    return stack;
}

static int append_json(const char *text, size_t size, void *body)
{
    buffer_append(body, text, size);
    return 0;
}

void request_reply(struct request *request, json_t *json)
{
    request->type = "application/json";
    if (json_dump_callback(json, append_json, &request->body, JSON_COMPACT | JSON_ENCODE_ANY))
        request->body.failed = true;
    json_decref(json);
}
