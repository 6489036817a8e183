/* Puts questions to the viewer's routes, with no server in between. */
#include "tests/fuzz/fuzz.h"
#include "tool/viewer/routes.h"

struct parameter {
    char *name;
    struct bytes value;
};
typedef ARRAY(struct parameter) parameter_list;

static void say_nothing(const char *)
{
}

struct source *viewer_open(const char *const *path)
{
    struct source *source = source_open(path, 1, say_nothing);
    while (!source_state(source).settled)
        nanosleep(&(struct timespec){0, 50000}, NULL);
    return source;
}

static struct bytes find_parameter(void *connection, const char *name)
{
    const parameter_list *list = connection;
    for (size_t i = 0; i < list->count; i++)
        if (!strcmp(list->items[i].name, name))
            return list->items[i].value;
    return bytes_of(NULL, 0);
}

json_t *viewer_ask(struct source *source, struct bytes question)
{
    char *route = text_copy(take_until(&question, '?'));
    parameter_list list = {0};
    while (question.size) {
        struct bytes value = take_until(&question, '&');
        char *name = text_copy(take_until(&value, '='));
        *ARRAY_ADD(list) =
            (struct parameter){name, bytes_of(value.data ? text_copy(value) : NULL, value.size)};
    }
    struct jobs jobs = {PTHREAD_MUTEX_INITIALIZER, NULL};
    struct request request = {find_parameter, &list, -1, source, .jobs = &jobs};
    json_t *reply = NULL;
    if (routes_answer(route, &request) && !request.error && !request.outdated) {
        REQUIRE(request.type && !request.body.failed);
        if (!strcmp(request.type, "application/json"))
            REQUIRE((reply = json_loadb((const char *)request.body.data, request.body.size,
                                        JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)));
    }
    for (size_t i = 0; i < list.count; i++)
        FREE_ALL(list.items[i].name, (void *)list.items[i].value.data);
    FREE_ALL(list.items, route, request.error, request.body.data);
    return reply;
}
