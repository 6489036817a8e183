/* Records before any constructor, after main, and inside an allocator that holds a lock. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/scenario.h"

#define EXPORTED __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *memory);

static pthread_mutex_t allocator = PTHREAD_MUTEX_INITIALIZER;

EXPORTED void *malloc(size_t size)
{
    TANDEM_ZONE("malloc");
    pthread_mutex_lock(&allocator);
    TANDEM_ZONE_BEGIN(locked, "locked");
    void *memory = __libc_malloc(size);
    TANDEM_ZONE_END(locked);
    pthread_mutex_unlock(&allocator);
    return memory;
}

EXPORTED void *calloc(size_t count, size_t size)
{
    TANDEM_ZONE_AS(zone, "calloc");
    tandem_zone_set_callstack(zone, size == 4321 ? 8 : 0);
    pthread_mutex_lock(&allocator);
    void *memory = __libc_calloc(count, size);
    pthread_mutex_unlock(&allocator);
    return memory;
}

EXPORTED void free(void *memory)
{
    TANDEM_ZONE("free");
    __libc_free(memory);
}

static void before_everything(void)
{
    for (int i = 0; i < 5000; i++) {
        TANDEM_ZONE("preinit");
    }
}
__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(void) = before_everything;

__attribute__((constructor(101))) static void first_constructor(void)
{
    TANDEM_ZONE("constructor");
}

__attribute__((destructor(101))) static void last_destructor(void)
{
    TANDEM_ZONE("destructor");
}

static void *allocate(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        void *volatile memory = malloc(24);
        free(memory);
    }
    void *volatile memory = calloc(1, 4321);
    free(memory);
    return unused;
}

int main(void)
{
    pthread_t threads[] = {start_thread(allocate, NULL), start_thread(allocate, NULL)};
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    pid_t child = fork();
    if (!child) {
        allocate(NULL); /* its first zone, which starts its recording, is in malloc */
        _exit(0);
    }
    int status;
    return waitpid(child, &status, 0) != child || status;
}
