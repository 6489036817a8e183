/* The numbers and layouts of the trace file. docs/format.md is the specification. */
#ifndef TANDEM_FORMAT_FORMAT_H
#define TANDEM_FORMAT_FORMAT_H

#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

#define FORMAT_VERSION 1
#define BLOCK_MAGIC "\x89TANDEM\n"
#define TRAILER_MAGIC "\x89TNDIDX\n"
#define MAGIC_SIZE 8

/* The folder beside a trace in which `tandem record` gathers one file per process. */
#define PARTS_SUFFIX ".parts"
/* A folder in it for the collectors' own files, which goes when the parts are merged. */
#define PARTS_SCRATCH "scratch"

enum {
    FORMAT_SECTION_MAX = 64 << 20, /* a head, a body or an unpacked chunk */
    FORMAT_FIELDS_MAX = 15,
    FORMAT_SITES_MAX = 1 << 27,
    CHUNK_EDGES_MAX = 8448,
    ZONE_DEPTH_MAX = 1 << 18,
    SUMMARY_DEPTHS = 64
};

enum block_kind {
    BLOCK_DATA = 1, /* head: notes; body: chunks */
    BLOCK_INDEX = 2 /* head: the heads of the blocks it covers; body: an index_trailer */
};

struct block_header {
    char magic[MAGIC_SIZE];
    uint64_t checksum; /* XXH3 of the rest of this header and the packed head */
    uint64_t instance;
    uint64_t sequence;
    uint16_t version;
    uint16_t kind;
    uint32_t head_packed;
    uint32_t head_size;
    uint32_t body_size;
};
static_assert(sizeof(struct block_header) == 48, "part of the file format");

struct index_trailer {
    char magic[MAGIC_SIZE];
    uint64_t block_size; /* of the index block that this ends */
};
static_assert(sizeof(struct index_trailer) == 16, "part of the file format");

/* Notes are what a reader needs before it reads any chunk. Each has a type, numbered fields and
 * a blob; a field that is not there is 0. Texts in a blob are separated by NULs. */
enum note_type {
    NOTE_PROCESS = 1,      /* blob: host, boot id, spool path, command line */
    NOTE_CLOCK = 2,        /* a reading of the OS clock between two of the counter */
    NOTE_SITE = 3,         /* blob: name, function, file */
    NOTE_THREAD = 4,       /* blob: name. The last one for a stream counts */
    NOTE_CHUNK = 5,        /* blob: summary rows */
    NOTE_PROBLEM = 6,      /* blob: what went wrong */
    NOTE_STALL = 7,        /* a thread waited for the drain, or dropped what it had */
    NOTE_DROPPED = 8,      /* running totals for a stream */
    NOTE_MODULE = 9,       /* blob: build id in hex, path */
    NOTE_END = 10,         /* the process's last note */
    NOTE_BLOCK = 11,       /* in an index; blob: the head of a block that it covers */
    NOTE_GPU_CONTEXT = 12, /* blob: device, method */
    NOTE_GPU_NAME = 13,    /* blob: name */
    NOTE_GPU_SAMPLE = 14,
    NOTE_PLOT_STYLE = 15,
    NOTE_APP_INFO = 16, /* blob: a line of text */
    NOTE_PAUSE = 17,
    /* These two are in blocks of instance 0. */
    NOTE_SYMBOL = 18,  /* blob: module key; then function, file and line for each frame */
    NOTE_USAGE = 19,   /* blob: boot id, process name, thread name, samples */
    NOTE_FIELD = 20,   /* one field of a payload's layout; blob: its name */
    NOTE_EXCHANGE = 21 /* a round trip to another host's clock; blob: that host's boot id */
};

enum {
    PROCESS_PID,
    PROCESS_PARENT_PID,
    PROCESS_COUNTER, /* enum counter_kind */
    PROCESS_START_TICKS,
    PROCESS_WALL_MINUS_RAW_NS,
    PROCESS_NAMESPACE_OFFSET_NS,
    PROCESS_RANK, /* plus one; 0 if it has none */
    PROCESS_FIELDS
};
enum counter_kind {
    COUNTER_RAW_NS = 0,
    COUNTER_CYCLES = 1
};

enum {
    CLOCK_BEFORE_TICKS,
    CLOCK_WIDTH_TICKS,
    CLOCK_RAW_NS,
    CLOCK_FIELDS
};

/* On each host's CLOCK_MONOTONIC_RAW, outside any time namespace. */
enum {
    EXCHANGE_BEFORE_NS,
    EXCHANGE_WIDTH_NS,
    EXCHANGE_PEER_NS,
    EXCHANGE_FIELDS
};

enum {
    SITE_ID,
    SITE_LINE,
    SITE_COLOR,
    SITE_FIELDS
};

enum {
    THREAD_STREAM, /* 0: the note names whichever thread has that id */
    THREAD_TID,
    THREAD_FLAGS,
    THREAD_FIELDS
};
enum stream_flags {
    STREAM_REENTRANT = 1, /* a thread's second stream */
    STREAM_FIBER = 4,
    STREAM_FORKED = 2 /* began in a forked child, inside zones that its parent recorded */
};

enum {
    CHUNK_STREAM,
    CHUNK_POSITION, /* words of the stream written out so far, this chunk's included */
    CHUNK_PACKED_SIZE,
    CHUNK_SIZE,
    CHUNK_CHECKSUM,
    CHUNK_FIRST_TICKS,
    CHUNK_SPAN_TICKS,
    CHUNK_FLOOR,       /* the least depth reached: zones open below it pass through */
    CHUNK_KEPT,        /* the depth from which the chunk lists the zones that it leaves open */
    CHUNK_DEPTH,       /* zones open at the end */
    CHUNK_PEAK,        /* the most that were open at once */
    CHUNK_ZONES,       /* zones that end here */
    CHUNK_EVENT_TYPES, /* a bit per event_type present */
    CHUNK_EVENTS_FIRST_TICKS,
    CHUNK_EVENTS_SPAN_TICKS,
    CHUNK_FIELDS
};
static_assert((int)CHUNK_FIELDS <= (int)FORMAT_FIELDS_MAX, "the reader keeps them all");

/* A chunk's body starts with these varints. */
enum {
    BODY_UNIT_TICKS,
    BODY_BEGINS,
    BODY_EVENTS,
    BODY_CARRIED,          /* zones that began in an earlier chunk and end here */
    BODY_KEPT_CHILD_TICKS, /* child time so far of the open zone just below CHUNK_KEPT */
    BODY_HAS_ATTRIBUTES,
    BODY_STRINGS,
    BODY_FIELDS
};

/* A summary row is these varints, about the zones of one depth that end in the chunk. */
enum {
    ROW_DEPTH,
    ROW_COUNT,
    ROW_BUSY_TICKS,
    ROW_LONGEST_TICKS,
    ROW_LONGEST_END_TICKS, /* after CHUNK_FIRST_TICKS */
    ROW_LONGEST_SITE,
    ROW_FIELDS
};

enum {
    PROBLEM_SITE,
    PROBLEM_COUNT,
    PROBLEM_FIELDS
};

enum {
    STALL_STREAM,
    STALL_BEGIN_TICKS,
    STALL_SPAN_TICKS,
    STALL_DROPPED, /* 1 if the thread dropped records, 0 if it waited */
    STALL_FIELDS
};

enum {
    DROPPED_STREAM,
    DROPPED_ZONES,
    DROPPED_OTHERS,
    DROPPED_FIELDS
};

enum {
    MODULE_SEEN_TICKS,
    MODULE_BIAS,
    MODULE_START,
    MODULE_SIZE,
    MODULE_FIELDS
};

enum {
    END_TICKS,
    END_RECOVERED, /* 1 if the process died and its spool was folded in */
    END_FIELDS
};

enum {
    COVERED_SEQUENCE,
    COVERED_BLOCK_SIZE,
    COVERED_BODY_SIZE,
    COVERED_FIELDS
};

enum {
    CONTEXT_ID,    /* unique within the process, counted from 1 */
    CONTEXT_CLOCK, /* the context whose samples serve this one; its own id if it shares none */
    CONTEXT_PERIOD_BITS, /* nanoseconds per tick, as the bits of an IEEE 754 double */
    CONTEXT_VALID_BITS,
    CONTEXT_TYPE,
    CONTEXT_FLAGS,
    CONTEXT_FIELDS
};
enum context_flags {
    CONTEXT_PREMAPPED = 2
};

enum {
    SAMPLE_CONTEXT,
    SAMPLE_DEVICE_TICKS,
    SAMPLE_AFTER_TICKS,
    SAMPLE_WIDTH_TICKS,
    SAMPLE_FLAGS,
    SAMPLE_FIELDS
};
enum sample_flags {
    SAMPLE_ONE_SIDED = 1, /* read at an unknown time before SAMPLE_AFTER_TICKS */
    SAMPLE_RESTART = 2    /* the first of a new segment */
};

enum {
    STYLE_SITE,
    STYLE_UNIT, /* tandem_plot_unit */
    STYLE_STEPS,
    STYLE_FILLED,
    STYLE_COLOR,
    STYLE_FIELDS
};

enum {
    PAUSE_TICKS,
    PAUSE_PAUSED, /* 1: a pause begins; 0: it ends */
    PAUSE_FIELDS
};

enum {
    SYMBOL_OFFSET, /* the return address less the module's bias */
    SYMBOL_FIELDS
};

enum {
    USAGE_PID,
    USAGE_TID,
    USAGE_FIRST_SEEN_NS, /* tells apart threads that had the same id */
    USAGE_KEY_FIELDS
};

/* A sample is these varints, each the difference from the note's previous sample. */
enum {
    USAGE_RAW_NS, /* the host's CLOCK_MONOTONIC_RAW, outside any time namespace */
    USAGE_RUNNING_NS,
    USAGE_QUEUED_NS,
    USAGE_MINOR_FAULTS,
    USAGE_MAJOR_FAULTS,
    USAGE_SAMPLE_FIELDS
};

/* A layout says what the bytes of an ATTRIBUTE_PAYLOAD mean. Its fields are noted in order. */
enum {
    FIELD_LAYOUT, /* counted from 1 within the process */
    FIELD_KIND,   /* enum field_kind */
    FIELD_SIZE,   /* of one element, or of a text's code unit; 0 for a record whose size varies */
    FIELD_OFFSET, /* from the start of the record */
    FIELD_ALIGN,  /* if not 0, it has no offset: it follows the last field at a multiple of this */
    FIELD_REPEAT, /* enum field_repeat */
    FIELD_COUNT,  /* as the repeat says; a union's selecting field; a constant's value */
    FIELD_INNER,  /* the layout of a record's or union's members, or of an integer's constants */
    FIELD_FLAGS,
    FIELD_FIELDS
};
enum field_kind {
    FIELD_UNSIGNED = 1,
    FIELD_SIGNED = 2,
    FIELD_FLOAT = 3, /* IEEE 754 */
    FIELD_BFLOAT16 = 4,
    FIELD_X87 = 5, /* 80 bits, then padding */
    FIELD_ADDRESS = 6,
    FIELD_BYTES = 7,
    FIELD_TEXT = 8, /* UTF-8, UTF-16 or UTF-32 */
    FIELD_RECORD = 9,
    FIELD_UNION = 10,
    FIELD_CONSTANT = 11,
    FIELD_BITS = 12 /* a constant that may be combined with others */
};
enum field_repeat {
    REPEAT_ONCE = 0,
    REPEAT_FIXED = 1,
    REPEAT_TO_ZERO = 2,  /* until an element starts with FIELD_COUNT zero bytes */
    REPEAT_BY_FIELD = 3, /* the product of the elements of the field with that index */
    REPEAT_TO_END = 4
};
enum field_flags {
    FIELD_HIDDEN = 1,
    FIELD_SELECTS = 2,   /* its value is the index of the only other field that the record has */
    FIELD_FROM_BASE = 4, /* 8 bytes here give the data's offset from the payload's start... */
    FIELD_FROM_HERE = 8  /* ...or from their own end */
};

/* Events lie in chunks, beside the zones. Each has a type, a site, numbered fields and
 * attributes. Field 0 is the host time at which it happened.
 *
 * A span is an interval that is not part of a thread's nesting: an asynchronous zone (context 0)
 * or GPU work. Its end repeats what its begin said, so a begin matters only if no end follows. */
enum event_type {
    EVENT_SPAN_BEGIN = 1,
    EVENT_SPAN_END = 2,
    EVENT_GPU_DEPENDENCY = 3,
    EVENT_GPU_HOST_WAIT = 4,
    /* In these the site names the series, plot or pool; 0 is the main or default one. */
    EVENT_FRAME = 5,
    EVENT_FRAME_IMAGE = 6, /* one strip of an image, as ATTRIBUTE_DATA */
    EVENT_PLOT = 7,
    EVENT_MESSAGE = 8, /* ATTRIBUTE_TEXT, and perhaps ATTRIBUTE_CALLSTACK */
    EVENT_ALLOC = 9,   /* perhaps ATTRIBUTE_CALLSTACK, as for a free */
    EVENT_FREE = 10,
    EVENT_DISCARD = 11,
    EVENT_LOCK = 12,  /* has a site when it creates or marks; names with ATTRIBUTE_TEXT */
    EVENT_FIBER = 13, /* in the fiber's stream */
    EVENT_MODEL = 14, /* a step of a serial run that says how it could be made parallel */
    EVENT_TYPES_MAX = 64
};

enum {
    SPAN_TICKS, /* begin: when the submit began. End: when the end was seen */
    SPAN_ID,    /* unique within the process, from 1, with few gaps */
    SPAN_CONTEXT,
    SPAN_DEPTH,
    SPAN_BEGIN_FIELDS,
    SPAN_STREAM = SPAN_BEGIN_FIELDS, /* the thread that began it */
    SPAN_BEGIN_TICKS,
    SPAN_ASYNC_END_FIELDS,
    SPAN_SUBMIT_WIDTH_TICKS = SPAN_ASYNC_END_FIELDS,
    SPAN_WORK,    /* enum gpu_work */
    SPAN_OUTCOME, /* enum gpu_outcome */
    SPAN_DEVICE_START,
    SPAN_DEVICE_LENGTH, /* end minus start, modulo 2^64 */
    SPAN_DEVICE_QUEUED, /* a device time that lies inside the submit call, or 0 */
    SPAN_DEVICE_CHILD,  /* how much of it the spans directly inside it cover */
    SPAN_GPU_END_FIELDS
};

enum gpu_work {
    GPU_WORK_ZONE = 0, /* a range that the user or a tool put around commands */
    GPU_WORK_KERNEL = 1,
    GPU_WORK_COPY = 2,
    GPU_WORK_FILL = 3,
    GPU_WORK_DRAW = 4,
    GPU_WORK_WAIT = 5, /* markers, barriers and other commands that occupy no engine */
    GPU_WORK_KINDS
};

enum gpu_outcome {
    GPU_TIMED = 0,
    GPU_UNTIMED = 1 /* it failed, or has no stamps: a problem note says which */
};

enum {
    DEPENDENCY_TICKS,
    DEPENDENCY_SPAN,    /* this work... */
    DEPENDENCY_ON_SPAN, /* ...could not start before that work ended */
    DEPENDENCY_FIELDS
};

enum {
    HOST_WAIT_END_TICKS,
    HOST_WAIT_BEGIN_TICKS,
    HOST_WAIT_CONTEXT, /* the queue that this thread waited for, or 0 for several */
    HOST_WAIT_SPAN,    /* the work that it waited for, or 0 for all that was submitted */
    HOST_WAIT_FIELDS
};

enum {
    FRAME_TICKS,
    FRAME_EDGE, /* enum frame_edge */
    FRAME_FIELDS
};
enum frame_edge {
    FRAME_MARK = 0,
    FRAME_BEGIN = 1,
    FRAME_END = 2
};

enum {
    IMAGE_TICKS, /* the same in all of an image's strips, which follow each other in a stream */
    IMAGE_WIDTH,
    IMAGE_HEIGHT,
    IMAGE_FRAMES_AGO,
    IMAGE_FLIPPED,
    IMAGE_OFFSET, /* of this strip, in bytes */
    IMAGE_FIELDS
};
#define IMAGE_PIXELS_MAX (1 << 22)

enum {
    PLOT_TICKS,
    PLOT_VALUE, /* the bits of a double, or an integer */
    PLOT_IS_INTEGER,
    PLOT_FIELDS
};

enum {
    MESSAGE_TICKS,
    MESSAGE_SEVERITY, /* tandem_severity */
    MESSAGE_COLOR,
    MESSAGE_FIELDS
};

enum {
    MEMORY_TICKS,
    MEMORY_ADDRESS,
    MEMORY_FREE_FIELDS,
    MEMORY_SIZE = MEMORY_FREE_FIELDS,
    MEMORY_ALLOC_FIELDS
};

enum {
    LOCK_TICKS,
    LOCK_ADDRESS,
    LOCK_STEP, /* enum lock_step, plus LOCK_SHARED */
    LOCK_FIELDS
};
enum lock_step {
    LOCK_WAIT = 0,
    LOCK_ACQUIRED = 1,
    LOCK_RELEASE = 2,
    LOCK_GIVE_UP = 3,
    LOCK_MARK = 4,
    LOCK_CREATE = 5,
    LOCK_NAME = 6,
    LOCK_DESTROY = 7,
    LOCK_SHARED = 16
};

enum {
    FIBER_TICKS,
    FIBER_HOST, /* the stream of the thread that it runs on from now; 0: it is suspended */
    FIBER_FIELDS
};

enum {
    MODEL_TICKS,
    MODEL_STEP,  /* enum model_step */
    MODEL_DEPTH, /* sites and tasks open on the thread, not counting one that begins or ends */
    MODEL_VALUE,
    MODEL_FIELDS
};
enum model_step {
    MODEL_START = 0, /* value: how many nanoseconds the process had already run */
    MODEL_SITE = 1,
    MODEL_TASK = 2,
    MODEL_END = 3,     /* of the innermost site or task */
    MODEL_ACQUIRE = 4, /* value: the lock */
    MODEL_RELEASE = 5
};

/* Problems with these steps begin with this. */
#define MODEL_PROBLEM "Advisor: "

/* While a fiber is suspended, a zone of this name is open on it. */
#define SUSPENDED_ZONE_NAME "(suspended)"

/* Attributes describe one zone or event: a sequence of type, length and bytes. */
enum attribute_type {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_TEXT = 2,
    ATTRIBUTE_COLOR = 3,     /* varint */
    ATTRIBUTE_VALUE = 4,     /* varint */
    ATTRIBUTE_CALLSTACK = 5, /* 64-bit addresses, innermost first */
    ATTRIBUTE_NUMBER = 6,    /* a key, NUL, then a varint */
    ATTRIBUTE_STRING = 7,    /* a key, NUL, then text */
    ATTRIBUTE_DATA = 8,
    ATTRIBUTE_PAYLOAD = 9 /* a varint layout, then the bytes that it describes */
};

#endif
