/* The timing engine behind the zone macros and the layer.
 *
 * Recording. Each edge of a zone is a mark: a timestamp command, and a note of what it means.
 * Marks fill slabs, which are runs of queries. A command buffer's slabs are its recording.
 *
 * Submitting. Each batch becomes [head][the program's buffers][tail]. The tail copies the queries
 * to memory that belongs to that batch alone, so every execution keeps its own times.
 *
 * Collecting. Once a batch's fence has signalled, its marks are replayed against a stack, which
 * pairs them into zones.
 *
 * The layer sees every reset and every vkCmdExecuteCommands, so it knows which marks a batch runs,
 * and the head resets their queries. The macros alone see neither. Their recordings are loose
 * until a submit call lists them: a loose one may be a secondary, may go through a plain
 * vkQueueSubmit, or may never run. Each tail therefore sweeps up the queue's loose recordings too,
 * and resets what it has copied; the queries' availability tells which marks ran. While no batch is
 * pending, the collector polls loose recordings from the host instead. */
#ifndef TANDEM_GPU_VULKAN_ENGINE_H
#define TANDEM_GPU_VULKAN_ENGINE_H

#include "gpu/vulkan/functions.h"

#include <stdatomic.h>

#include "gpu/backend.h"
#include "gpu/vulkan/vector.h"
#include "trace/format/table.h"

enum {
    SLAB_QUERIES = 32, /* as many as a view mask has bits */
    SLAB_TEXT = 2048,
    NAME_BYTES_MAX = 255,
    MARK_ATTRIBUTES_MAX = 2 * NAME_BYTES_MAX + 130,
    VALID_BITS_MAX = 64
};

#define ZONE_DROPPED_MEMORY "a Vulkan zone was dropped: out of memory"

/* ---- Marks and slabs: slab.c ---------------------------------------------------------------- */

enum stamp {
    STAMP_OWN,      /* a timestamp command */
    STAMP_PREVIOUS, /* none: it takes the time of the last stamp before it on the queue */
    STAMP_NEXT,     /* none: it takes the time of the first stamp after it */
    STAMP_BARRED    /* none is legal here, and the zone is counted as untimed */
};

/* An end closes the innermost open zone of the same site. */
struct mark {
    uint64_t ticks; /* when, and on which thread, the macros alone recorded a begin */
    uint32_t stream;
    uint32_t site;
    uint16_t text_at, text_size; /* its attributes, in the slab's text */
    uint8_t query;               /* in the slab */
    uint8_t views;               /* the queries that it takes */
    uint8_t stamp;               /* enum stamp */
    uint8_t work;                /* enum gpu_work */
    bool begins;
    bool spans_batches; /* a label, which may be left open when its batch ends */
    bool paused; /* the macros alone recorded it during a pause, which a plain submit goes by */
};

/* The thread that records appends marks with no lock. The rest is under the device's mutex. */
struct slab {
    struct slab *next; /* while free */
    VkQueryPool pool;
    uint32_t first_query;
    uint32_t references;
    uint64_t position;      /* of its first mark, among all that its recording has ever had */
    _Atomic uint32_t count; /* released by the recording thread after each mark */
    uint32_t queries, text_size;
    bool dirty;         /* its queries have to be reset before they are written */
    bool polled;        /* some hold results that were read from the host, and not reset */
    struct batch *last; /* the newest pending batch that holds it */
    size_t last_piece;  /* and the last of that batch's pieces that does */
    uint8_t *text;
    struct mark marks[SLAB_QUERIES];
};

struct slab_list {
    struct slab *first, *last;
    size_t count;
};

/* A query as the driver reports it. */
struct reading {
    uint64_t ticks, available;
};

/* Some of a slab's marks, and a reference to the slab. */
struct piece {
    struct slab *slab;
    struct recording *recording; /* under the macros alone; otherwise NULL */
    uint32_t reading;            /* the index, in its batch, of its first query's reading */
    uint8_t from, to;            /* marks */
    uint8_t query, queries;
    bool was_dirty;
    bool overwritten; /* another execution used the same queries at the same time */
};

/* ---- Recordings: recording.c ---------------------------------------------------------------- */

struct open_zone {
    const struct recording *owner;
    struct gpu_launch launch;
    struct mark mark;
    uint64_t start;
    struct gpu_cover inner;
    const char *failure;
    uint8_t attributes[MARK_ATTRIBUTES_MAX];
};

struct zone_stack {
    VECTOR(struct open_zone) open;
    size_t left_out; /* how many of those began during a pause, and so have no span id */
    uint64_t last_stamp;
};

struct recording {
    struct device *device;
    VkCommandBuffer handle;
    VECTOR(struct slab *) slabs; /* in order of execution. Changed under the device's mutex */
    struct slab *filling;
    uint64_t marks;    /* how many it has ever had */
    uint32_t views;    /* the queries that a timestamp takes at this point */
    bool barred;       /* no timestamp may be written at this point */
    bool simultaneous; /* it may be pending more than once */
    bool suspends;     /* it ends in a suspended render pass */

    /* Under the macros alone. */
    struct queue *queue; /* whose loose list it is in; NULL once a submit has listed it */
    struct recording *next_loose, **loose_link;
    bool forgotten; /* it has no handle, and goes once it has been read for the last time */
    uint32_t batches;
    uint64_t read, ran, aged; /* positions; see poll.c */
    uint32_t quiet_polls;
    struct zone_stack plain; /* of what went through plain submits. The collector's */

    /* Under the layer. */
    struct command_state *state;
};

/* ---- Batches: batch.c ----------------------------------------------------------------------- */

struct page {
    struct page *next;
    VkBuffer buffer;
    VkDeviceMemory memory;
    struct reading *readings;
    uint32_t capacity, used;
    _Atomic uint32_t batches;
};

struct batch {
    struct batch *next;
    struct queue *queue;
    VkCommandBuffer head, tail;
    VkFence fence;
    bool fenced; /* its fence was submitted, and covers the batches before it too */
    bool probe;  /* it holds no work, and samples the clock */
    bool paused; /* it was submitted during a pause: its marks end zones, and begin none that shows
                  */
    struct gpu_launch launch;
    enum gpu_work work;
    _Atomic uint64_t seen_ticks; /* if a thread of the program saw it finished */
    struct slab *own;            /* the queries of its first and last stamps */
    VECTOR(struct piece) pieces;
    size_t labels;                 /* how many of the pieces are queue labels from before it */
    VECTOR(struct slab *) washing; /* free slabs that its head resets */
    struct page *page;
    struct reading *readings; /* its own two, then the pieces' */
    uint32_t reading_count;
    VECTOR(struct reading) host_readings; /* on a queue that cannot copy */
    uint16_t attributes_size;
    uint8_t attributes[MARK_ATTRIBUTES_MAX];
};

/* ---- Queues and devices: device.c ----------------------------------------------------------- */

enum queue_timing {
    TIMING_NONE,
    TIMING_QUEUE, /* commands reset and copy its queries */
    TIMING_HOST   /* it takes only timestamps, so the host resets and reads them */
};

struct queue {
    struct queue *next;
    struct device *device;
    VkQueue handle;
    uint32_t family, valid_bits;
    enum queue_timing timing;
    uint32_t id;
    _Atomic uint32_t number; /* 0 until it has been announced */
    char name[NAME_BYTES_MAX + 1];

    /* Under the macros alone. */
    uint32_t contexts; /* guarded as the VkQueue is */
    _Atomic uint32_t views;
    _Atomic bool every_submit;

    /* Under the device's mutex. */
    struct batch *pending, *newest, *spare;
    struct recording *loose;
    uint64_t submits; /* odd while one is under way */

    /* Guarded as the VkQueue is, by the program. */
    VkCommandPool pool;
    struct page *pages; /* the one being filled comes first */
    struct recording labels;
    uint64_t probed_ns;
    uint64_t last_id;               /* under the layer: the span of its last batch */
    VECTOR(uint8_t) infos, entries; /* the arguments of the submit call */

    struct zone_stack stack; /* the collector's */
};

struct step {
    const struct piece *piece;
    const struct mark *mark;
    struct reading reading;
    int64_t time; /* for merging recordings: ticks after the batch's start */
    size_t order;
};

struct device {
    struct gpu_source source; /* first, so that one converts to the other */
    VkDevice handle;
    struct functions vk;
    PFN_vkSetDeviceLoaderData set_loader_data; /* under the layer */
    bool layered;
    uint32_t contexts; /* under the macros alone; guarded by the registry */

    char name[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE];
    float period;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties *families;
    uint32_t family_count;

    pthread_mutex_t collecting; /* held while marks are replayed. Taken before the mutex */
    VECTOR(struct step) steps;

    /* Keeps a poll of a fence out of vkSignalSemaphore. The validation layer 1.3.239 hangs for ten
     * seconds if it sees work finish before that call has returned. Taken last. */
    pthread_mutex_t signalling;

    pthread_mutex_t mutex;
    struct queue *_Atomic queues; /* removed only under `collecting` as well */
    struct table recordings;      /* by handle */
    VECTOR(struct slab *) pools;  /* the slabs of each query pool */
    struct slab_list clean, dirty;
    size_t reserve, washing;             /* slabs to keep clean, and on their way to it */
    uint32_t clocks[VALID_BITS_MAX + 1]; /* by valid bits: the context that takes the samples */
};

struct device_source {
    PFN_vkGetInstanceProcAddr get_instance_proc;
    PFN_vkGetDeviceProcAddr get_device_proc;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    bool host_reset;
};

#define INSTANCE_FUNCTION(source, name) \
    ((PFN_vk##name)(source)->get_instance_proc((source)->instance, "vk" #name))

/* Fills in a zeroed device. Whatever it returns, follow with device_clear(). */
tandem_status device_init(struct device *device, const struct device_source *source);

/* Starts collecting. */
void device_start(struct device *device);

/* Collects what is left and frees what the device holds, its queues included. */
void device_clear(struct device *device);

/* The devices in use, by dispatch key. The others are called between lock and unlock. */
void registry_lock(void);
void registry_unlock(void);
struct device *registry_get(const void *handle);
bool registry_put(struct device *device);
void registry_remove(const struct device *device);

enum queue_timing device_timing(const struct device *device, uint32_t family);

/* A new queue is not found or collected until it has been started. */
struct queue *queue_create(struct device *device, VkQueue handle, uint32_t family,
                           const char *name);
void queue_start(struct queue *queue);
void queue_remove(struct queue *queue);

/* Under the device's mutex, unless its queues stay for as long as it does. */
struct queue *queue_find(struct device *device, VkQueue handle);

/* NULL writes the name that it has to the trace. */
void queue_set_name(struct queue *queue, const char *name);

/* Under the device's mutex. A slab from slab_take() has one reference. `clean` asks for one whose
 * queries have been reset; `spare` is how many of those to leave. */
struct slab *slab_take(struct device *device, bool clean, size_t spare);
void slab_release(struct device *device, struct slab *slab);
/* Moves slabs to the batch, until the reserve will be full once its head has reset them. */
void slabs_wash(struct device *device, struct batch *batch);
void slabs_free(struct device *device);

/* The marks of a slab from `from` on. It takes a reference. */
struct piece piece_of(struct slab *slab, uint32_t from, uint32_t to);

/* The recording of a command buffer, or NULL. */
struct recording *recording_find(struct device *device, VkCommandBuffer handle);

/* Under the device's mutex. */
struct recording *recording_add(struct device *device, VkCommandBuffer handle);
void recording_empty(struct recording *recording);
void recording_set_loose(struct recording *recording, struct queue *queue);
void recording_drop_before(struct recording *recording, uint64_t position);
/* Parts it from its handle. It is freed once it is not loose and no batch holds it. */
void recording_forget(struct recording *recording);
void recording_free_if_done(struct recording *recording);

/* A batch with command buffers and a fence, and nothing in it. */
struct batch *batch_take(struct queue *queue);
/* Under the device's mutex. Adds the marks that the recording has now. */
bool batch_add(struct batch *batch, struct recording *recording);
/* Finds room for the readings, and records the head and the tail. */
bool batch_record(struct batch *batch);
/* Does the rest of the tail's work, for a finished batch on a TIMING_HOST queue. */
void batch_read(struct batch *batch);
/* Under the device's mutex. Whether the tail is known to have run; it asks no driver. */
bool batch_has_run(const struct batch *batch);
/* Under the device's mutex. Gives back what the batch holds. `ran`: so did its head and tail. */
void batch_release(struct batch *batch, bool ran);
void batches_free(struct queue *queue);

/* ---- Submitting: submit.c ------------------------------------------------------------------- */

struct submit_call {
    int version; /* 1: VkSubmitInfo. 2: VkSubmitInfo2 */
    PFN_vkVoidFunction function;
    uint32_t count;
    const void *infos;
    VkFence fence;
    /* May be NULL. Puts the attributes of a batch that starts with this command buffer. */
    uint8_t *(*describe)(uint8_t *out, struct device *device, VkCommandBuffer first);
    /* May be NULL. Told of each info that became a batch, with its first and last span. Those are 0
     * during a pause. */
    void (*submitted)(struct queue *queue, const struct submit_call *call, uint32_t index,
                      uint64_t first_id, uint64_t last_id);
};

VkResult submit_untimed(VkQueue queue, const struct submit_call *call);
VkResult submit_timed(struct queue *queue, const struct submit_call *call);

/* Submits a batch with no work, and waits up to `timeout_ns` for it. Returns whether it ended. */
bool submit_probe(struct queue *queue, uint64_t timeout_ns);

/* ---- The clock: clock.c --------------------------------------------------------------------- */

/* These three may submit to the queue. */
void clock_announce(struct queue *queue);
bool clock_sample_now(struct queue *queue);
void clock_sample_if_due(struct queue *queue);

/* Samples each of the device's clocks, if the driver can. */
void clock_sample_device(struct device *device);

/* ---- Collecting: collect.c, replay.c and poll.c --------------------------------------------- */

/* Completes the queue's finished batches, waiting up to `timeout_ns` for each. */
void collect_now(struct queue *queue, uint64_t timeout_ns);

/* The same, with `collecting` held. Returns whether there were any, finished or not. */
bool collect_batches(struct queue *queue, uint64_t timeout_ns);

/* The same, and then everything else that the queue still holds. */
void collect_last(struct queue *queue, uint64_t timeout_ns);

/* Notes the time, if the queue's newest batch has finished. That bounds the clock fit. */
void collect_note_finished(struct queue *queue);

/* Where the marks being replayed were submitted, and when they were seen to have run. */
struct replay {
    struct queue *queue;
    const struct batch *batch; /* NULL for a plain submit */
    uint64_t seen_ticks;
};

/* One mark of a piece, with its reading. */
struct step step_of(const struct piece *piece, uint32_t index, const struct reading *readings);

/* The rest are called with `collecting` held. */
void replay_step(const struct replay *replay, struct zone_stack *stack, const struct step *step);
void replay_batch(struct batch *batch, uint64_t seen_ticks);
void replay_labels(struct queue *queue, const struct piece *pieces, size_t count,
                   const struct batch *batch);
/* Counts the zones above the first `kept` as never ended, and drops them. */
void replay_abandon(struct zone_stack *stack, size_t kept);

static inline bool queue_is_polled(const struct queue *queue)
{
    return !queue->every_submit || queue->timing == TIMING_HOST;
}

/* Reads the loose recordings from the host. `thorough`: all that has run, however new. Returns
 * whether any had. */
bool poll_loose(struct queue *queue, bool thorough);

#endif
