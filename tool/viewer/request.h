/* One question from the page, and the handlers that answer it. docs/viewer.md describes each. */
#ifndef TANDEM_VIEWER_REQUEST_H
#define TANDEM_VIEWER_REQUEST_H

#include "tool/text.h"
#include "tool/viewer/source.h"
#include "trace/progress.h"

/* The page counts nanoseconds since the trace began, which a JavaScript number holds exactly up
 * to this: 104 days. */
#define PAGE_NS_MAX (INT64_C(1) << 53)
#define PAGE_STEP_NS_MAX (PAGE_NS_MAX >> 6)

struct request {
    /* A parameter's value, which a NUL follows. Its data is NULL if it has none. */
    struct bytes (*parameter)(void *connection, const char *name);
    void *connection;
    int socket; /* hanging up on it cancels a long question */
    struct source *source;
    struct jobs *jobs;
    struct edition *edition;
    struct trace *trace;
    const struct events *events; /* NULL until they have been replayed */
    struct progress *progress;   /* of a long question */
    bool outdated;         /* the edition asked for is not there, which makes the reply a 409 */
    struct pixels *pixels; /* this request's alone, if its route asks for it */
    char *error;           /* the first fault in the parameters, which makes the reply a 400 */
    const char *type;
    struct buffer body;
};

void api_state(struct request *request);
void api_trace(struct request *request);
void api_track(struct request *request);
void api_overview(struct request *request);
void api_pixels(struct request *request);
void api_zone(struct request *request);
void api_launcher(struct request *request);
void api_launches(struct request *request);
void api_neighbour(struct request *request);
void api_image(struct request *request);
void api_stats(struct request *request);
void api_flame(struct request *request);
void api_report(struct request *request);
void api_find(struct request *request);

/* What api_zone() gives on a track of events. */
json_t *event_json(const struct request *request, size_t index, uint32_t row, int64_t at_ns,
                   int64_t step_ns);

/* Sets the error, unless there is one. Takes the message over. */
void request_refuse(struct request *request, char *message);

bool request_has(const struct request *request, const char *name);

/* A parameter that must be there. "" after refusing the request. */
const char *request_text(struct request *request, const char *name);

/* `least` after refusing the request. */
int64_t request_integer(struct request *request, const char *name, int64_t least, int64_t most);

/* A time on the page's clock, as one on the trace's. */
int64_t request_time(struct request *request, const char *name);

/* The page numbers the trace's tracks, and then the tracks of events. */
size_t request_track_count(const struct request *request);
size_t request_track(struct request *request);

/* NULL for a track of zones. */
const struct event_track *request_event_track(const struct request *request, size_t index);

/* An ATTRIBUTE_CALLSTACK, with its symbols. */
json_t *page_stack(const struct request *request, const struct trace_process *process,
                   struct bytes addresses, int64_t ns);

/* Reads a decimal integer from the front of `*text`, and moves past it. */
bool take_integer(const char **text, int64_t least, int64_t most, int64_t *value);

/* Appends `json` to the body, and releases it. */
void request_reply(struct request *request, json_t *json);

static inline json_t *page_text(const char *text)
{
    return text_json(bytes_of_text(text));
}

static inline json_int_t page_ns(const struct request *request, int64_t ns)
{
    return ns - request->trace->start_ns;
}

#endif
