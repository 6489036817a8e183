#include "cpu/heap.h"

#include <pthread.h>
#include <sys/mman.h>

#include "trace/format/bytes.h"

/* Pieces up to LARGEST_PIECE are powers of two cut from slabs. Larger ones are mappings. */
enum {
    SMALLEST_PIECE = 64,
    SIZE_CLASSES = 6,
    LARGEST_PIECE = SMALLEST_PIECE << (SIZE_CLASSES - 1),
    SLAB_SIZE = 64 << 10
};

struct piece {
    struct piece *next;
};

static struct heap {
    pthread_mutex_t mutex;
    struct piece *unused[SIZE_CLASSES];
    char *slab;
    size_t slab_left;
} heap = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void *map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static unsigned size_class(size_t size)
{
    unsigned index = 0;
    while ((size_t)SMALLEST_PIECE << index < size)
        index++;
    return index;
}

static void *allocate(size_t size)
{
    if (size > LARGEST_PIECE)
        return map(size);
    unsigned index = size_class(size);
    size = (size_t)SMALLEST_PIECE << index;
    pthread_mutex_lock(&heap.mutex);
    void *memory = heap.unused[index];
    if (memory) {
        heap.unused[index] = heap.unused[index]->next;
    } else {
        if (heap.slab_left < size) {
            heap.slab = map(SLAB_SIZE);
            heap.slab_left = heap.slab ? SLAB_SIZE : 0;
        }
        if (heap.slab) {
            memory = heap.slab;
            heap.slab += size;
            heap.slab_left -= size;
        }
    }
    pthread_mutex_unlock(&heap.mutex);
    return memory;
}

static void release(void *memory, size_t size)
{
    if (size > LARGEST_PIECE) {
        munmap(memory, size);
        return;
    }
    struct piece *piece = memory, **list = &heap.unused[size_class(size)];
    pthread_mutex_lock(&heap.mutex);
    piece->next = *list;
    *list = piece;
    pthread_mutex_unlock(&heap.mutex);
}

void *heap_resize(void *memory, size_t old_size, size_t new_size)
{
    void *moved = new_size ? allocate(new_size) : NULL;
    if (!memory || (new_size && !moved))
        return moved;
    if (moved)
        memcpy(moved, memory, MIN(old_size, new_size));
    release(memory, old_size);
    return moved;
}

void heap_after_fork(void)
{
    heap = (struct heap){.mutex = PTHREAD_MUTEX_INITIALIZER};
}
