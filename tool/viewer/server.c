#include "tool/viewer/server.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#include <microhttpd.h>

#include "tool/loopback.h"
#include "tool/viewer/assets.h"
#include "tool/viewer/routes.h"

enum {
    SECRET_BYTES = 16,
    SECRET_LENGTH = 2 * SECRET_BYTES,
    CONNECTIONS_MAX = 64,
    IDLE_SECONDS = 60,
    CONNECTION_BYTES = 256 << 10 /* a question may quote a zone's name */
};

struct viewer {
    struct source *source;
    struct jobs jobs;
    struct MHD_Daemon *daemon;
    char token[SECRET_LENGTH + 1], ticket[SECRET_LENGTH + 1];
    atomic_bool ticket_used;
    char *url, *ticket_url;
};

/* ---- Guards --------------------------------------------------------------------------------- */

/* A web site can point its own name at 127.0.0.1, but cannot make the browser send one of these.
 * Any port will do, since a tunnel may change it. */
static bool is_loopback_host(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + strlen(names[i]);
        int64_t port;
        return !*rest || (*rest++ == ':' && take_integer(&rest, 1, UINT16_MAX, &port) && !*rest);
    }
    return false;
}

/* What follows "/SECRET" in the path, or NULL. The time taken says nothing about the secret. */
static const char *after_secret(const char *path, const char *secret)
{
    if (strnlen(path, 1 + SECRET_LENGTH) <= SECRET_LENGTH)
        return NULL;
    unsigned difference = (unsigned char)path[0] ^ '/';
    for (size_t i = 0; i < SECRET_LENGTH; i++)
        difference |= (unsigned char)(path[1 + i] ^ secret[i]);
    return difference ? NULL : path + 1 + SECRET_LENGTH;
}

static bool make_secret(char text[SECRET_LENGTH + 1])
{
    uint8_t bytes[SECRET_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* ---- Replies -------------------------------------------------------------------------------- */

/* `extra` is one more header's name and value, or NULL. */
static enum MHD_Result send_reply(struct MHD_Connection *connection, unsigned status,
                                  const char *type, struct bytes body, const char *const extra[2])
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
         "require-trusted-types-for 'script'"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cache-Control", "no-store"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (extra)
        MHD_add_response_header(response, extra[0], extra[1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status,
                                 const char *text, const char *const extra[2])
{
    return send_reply(connection, status, "text/plain; charset=utf-8", bytes_of_text(text), extra);
}

/* To a path, not a URL, which keeps the host and port that the browser used. */
static enum MHD_Result send_to_page(struct viewer *viewer, struct MHD_Connection *connection)
{
    char path[SECRET_LENGTH + 3];
    snprintf(path, sizeof path, "/%s/", viewer->token);
    return send_text(connection, MHD_HTTP_SEE_OTHER, "",
                     (const char *[]){MHD_HTTP_HEADER_LOCATION, path});
}

static enum MHD_Result send_answer(struct request *request)
{
    struct MHD_Connection *connection = request->connection;
    enum MHD_Result result;
    if (request->error)
        result = send_text(connection, MHD_HTTP_BAD_REQUEST, request->error, NULL);
    else if (request->outdated)
        result = send_text(connection, MHD_HTTP_CONFLICT, "that edition is not open", NULL);
    else if (request->body.failed)
        result = send_text(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory", NULL);
    else
        result =
            send_reply(connection, MHD_HTTP_OK, request->type, buffer_bytes(&request->body), NULL);
    free(request->error);
    buffer_free(&request->body);
    return result;
}

static struct bytes parameter_of(void *connection, const char *name)
{
    const char *text = NULL;
    size_t size = 0;
    MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, name, strlen(name), &text,
                                  &size);
    return bytes_of(text, size);
}

static enum MHD_Result send_resource(struct viewer *viewer, struct MHD_Connection *connection,
                                     const char *name)
{
    struct request request = {
        .parameter = parameter_of,
        .connection = connection,
        .socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .source = viewer->source,
        .jobs = &viewer->jobs};
    if (routes_answer(name, &request))
        return send_answer(&request);
    for (const struct asset *asset = assets; asset->name; asset++)
        if (!strcmp(*name ? name : "index.html", asset->name))
            return send_reply(connection, MHD_HTTP_OK, asset->type, asset->content, NULL);
    return send_text(connection, MHD_HTTP_NOT_FOUND, "There is no such page.", NULL);
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *, const char *, size_t *upload_size,
                              void **state)
{
    struct viewer *viewer = context;
    if (!is_loopback_host(
            MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST)))
        return send_text(connection, MHD_HTTP_FORBIDDEN,
                         "The viewer answers only to localhost, 127.0.0.1 and [::1].", NULL);
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.",
                         (const char *[]){MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_GET});
    /* A reply at the first call, before any body, would cost the connection its keep-alive. */
    if (!*state) {
        *state = viewer;
        return MHD_YES;
    }
    if (*upload_size)
        return MHD_NO;

    const char *rest = after_secret(path, viewer->token);
    if (rest && *rest == '/')
        return send_resource(viewer, connection, rest + 1);
    if ((rest && !*rest) ||
        (after_secret(path, viewer->ticket) && !atomic_exchange(&viewer->ticket_used, true)))
        return send_to_page(viewer, connection);
    return send_text(connection, MHD_HTTP_FORBIDDEN,
                     "Open the whole URL that `tandem view` printed. Each run has a new one.",
                     NULL);
}

/* ---- Starting and stopping ------------------------------------------------------------------ */

struct viewer *viewer_start(struct source *source, uint16_t port, char **error)
{
    struct viewer *viewer = allocate(1, sizeof *viewer);
    viewer->source = source;
    pthread_mutex_init(&viewer->jobs.lock, NULL);
    int listener = -1;
    if (make_secret(viewer->token) && make_secret(viewer->ticket))
        listener = loopback_listen(&port);
    if (listener >= 0)
        viewer->daemon = MHD_start_daemon(
            MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
            NULL, handle, viewer, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
            (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_END);
    if (!viewer->daemon) {
        *error = text_format("cannot serve on 127.0.0.1 port %u: %s", port, strerror(errno));
        viewer_stop(viewer);
        return NULL;
    }
    viewer->url = text_format("http://127.0.0.1:%u/%s/", port, viewer->token);
    viewer->ticket_url = text_format("http://127.0.0.1:%u/%s", port, viewer->ticket);
    return viewer;
}

void viewer_stop(struct viewer *viewer)
{
    if (viewer->daemon)
        MHD_stop_daemon(viewer->daemon);
    pthread_mutex_destroy(&viewer->jobs.lock);
    free(viewer->url);
    free(viewer->ticket_url);
    free(viewer);
}

const char *viewer_url(const struct viewer *viewer)
{
    return viewer->url;
}

const char *viewer_ticket_url(const struct viewer *viewer)
{
    return viewer->ticket_url;
}
