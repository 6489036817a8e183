/* One question from the page, and the handlers that answer it. docs/viewer.md describes each. */
#ifndef TANDEM_VIEWER_REQUEST_H
#define TANDEM_VIEWER_REQUEST_H

#include "tool/text.h"
#include "trace/pixels.h"

/* The page counts nanoseconds since the trace began, which a JavaScript number holds exactly up
 * to this: 104 days. */
#define PAGE_NS_MAX (INT64_C(1) << 53)
#define PAGE_STEP_NS_MAX (PAGE_NS_MAX >> 6)

struct request {
    struct MHD_Connection *connection;
    struct trace *trace;
    struct pixels *pixels; /* this request's alone, if its route asks for it */
    char *error;           /* the first fault in the parameters, which makes the reply a 400 */
    const char *type;
    struct buffer body;
};

void api_trace(struct request *request);
void api_pixels(struct request *request);
void api_zone(struct request *request);

/* Sets the error, unless there is one. Takes the message over. */
void request_refuse(struct request *request, char *message);

/* A parameter that must be there. "" after refusing the request. */
const char *request_text(struct request *request, const char *name);

/* `least` after refusing the request. */
int64_t request_integer(struct request *request, const char *name, int64_t least, int64_t most);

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
