/* The side of trace/format/broker.h that `tandem record` takes. */
#ifndef TANDEM_TRACE_BROKER_H
#define TANDEM_TRACE_BROKER_H

#include <stddef.h>

struct broker;

/* Opens the socket and names it in the environment. Without one, processes are left to create
 * their own parts, as most do anyway. */
struct broker *broker_create(const char *parts);

/* Answers on a thread from now on. */
void broker_start(struct broker *broker);

/* Frees it, and returns how many processes said that they do not record. The caller frees
 * `*reason`, which is the first one's or NULL. */
size_t broker_finish(struct broker *broker, char **reason);

#endif
