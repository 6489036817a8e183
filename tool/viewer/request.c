#include "tool/viewer/request.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include <microhttpd.h>

void request_refuse(struct request *request, char *message)
{
    if (request->error)
        free(message);
    else
        request->error = message;
}

const char *request_text(struct request *request, const char *name)
{
    const char *text = NULL;
    size_t size = 0;
    MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name, strlen(name),
                                  &text, &size);
    if (text && strlen(text) == size)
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
