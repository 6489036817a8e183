/* Which handler answers a question, and what it needs around it. */
#ifndef TANDEM_VIEWER_ROUTES_H
#define TANDEM_VIEWER_ROUTES_H

#include "tool/viewer/request.h"

/* The long questions that are being answered. Zero-initialised is empty. */
struct jobs {
    pthread_mutex_t lock;
    struct job *first;
};

/* Fills in the request, of which the members up to `jobs` must be set. False if there is no such
 * route. */
bool routes_answer(const char *name, struct request *request);

#endif
