#include "gpu/cuda/buffers.h"

#include <errno.h>
#include <stdlib.h>

#include "gpu/cuda/records.h"

/* From CUDA 13 each launching thread has a buffer of its own. */
enum {
    BUFFER_BYTES = 1 << 20,
    BUFFERS_MAX = 256,
    BUFFERS_SCARCE = 192,
    SPARE_MAX = 8
};

struct loan {
    struct loan *next;
    uint64_t number;
    alignas(64) uint8_t bytes[BUFFER_BYTES];
};

/* A lock of their own, so that a launch that needs a buffer never waits for records to be read. */
static struct {
    pthread_mutex_t mutex;
    struct loan *out; /* newest first */
    struct loan *spare;
    size_t spare_count;
    _Atomic size_t out_count;
    _Atomic uint64_t lent;
    bool may_refuse;
} buffers = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *records_max)
{
    int saved_errno = errno;
    pthread_mutex_lock(&buffers.mutex);
    struct loan *loan = buffers.spare;
    if (loan) {
        buffers.spare = loan->next;
        buffers.spare_count--;
    } else if (buffers.out_count < BUFFERS_MAX || !buffers.may_refuse) {
        loan = aligned_alloc(alignof(struct loan), sizeof *loan);
    }
    if (loan) {
        loan->number = ++buffers.lent;
        loan->next = buffers.out;
        buffers.out = loan;
        buffers.out_count++;
    }
    pthread_mutex_unlock(&buffers.mutex);
    *bytes = loan ? loan->bytes : NULL;
    *size = loan ? BUFFER_BYTES : 0;
    *records_max = 0;
    errno = saved_errno;
}

static void CUPTIAPI take_back(CUcontext, uint32_t, uint8_t *bytes, size_t, size_t used)
{
    int saved_errno = errno;
    if (bytes && used)
        records_read(bytes, used);

    /* A buffer that another tool lent, before we took its place, is not in the list. */
    pthread_mutex_lock(&buffers.mutex);
    struct loan **link = &buffers.out;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    struct loan *loan = *link;
    if (loan) {
        *link = loan->next;
        buffers.out_count--;
    }
    if (loan && buffers.spare_count < SPARE_MAX) {
        loan->next = buffers.spare;
        buffers.spare = loan;
        buffers.spare_count++;
        loan = NULL;
    }
    pthread_mutex_unlock(&buffers.mutex);
    free(loan);
    errno = saved_errno;
}

CUptiResult buffers_start(bool may_refuse)
{
    buffers.may_refuse = may_refuse;
    return cupti.cuptiActivityRegisterCallbacks(lend, take_back);
}

uint64_t buffers_lent(void)
{
    return buffers.lent;
}

uint64_t buffers_returned(void)
{
    pthread_mutex_lock(&buffers.mutex);
    uint64_t returned = buffers.lent;
    for (const struct loan *loan = buffers.out; loan; loan = loan->next)
        returned = loan->number - 1;
    pthread_mutex_unlock(&buffers.mutex);
    return returned;
}

bool buffers_are_scarce(void)
{
    return buffers.out_count >= BUFFERS_SCARCE;
}
