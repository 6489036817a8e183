#include "tool/cli/sampler.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "trace/array.h"
#include "trace/format/clock.h"
#include "trace/format/host.h"
#include "trace/format/table.h"
#include "trace/format/writer.h"
#include "trace/parts.h"

#define INTERVAL_NS (20 * NS_PER_MS)
#define WRITE_INTERVAL_NS (200 * NS_PER_MS)
#define GAP_NS (100 * NS_PER_MS)

/* The interval grows so that sampling takes 1% of a processor, or up to 10% where that would leave
 * gaps, and so that a thread's samples grow with the logarithm of the run's length. */
enum {
    COST_FACTOR = 100,
    COST_FACTOR_MIN = 10,
    AGE_DIVISOR = 1000,
    NEW_IDS_MAX = 1 << 16
};

struct thread {
    uint32_t pid, tid;
    uint64_t first_seen_ns, round;
    char name[32], process_name[32];
    uint64_t last[USAGE_SAMPLE_FIELDS];    /* as last read */
    uint64_t written[USAGE_SAMPLE_FIELDS]; /* the sample that the next is a difference from */
    bool idle;                             /* `last` is not among the samples */
    struct buffer samples;
};

struct sampler {
    struct writer writer;
    struct block block;
    int error;
    struct boot_id boot_id;
    uint64_t offset_ns; /* of our time namespace */
    uint64_t start_ns, previous_ns, written_ns, round;
    uint32_t newest_pid;
    ARRAY(uint32_t) pids;
    struct table watched;  /* the same pids */
    struct table threads;  /* by thread id */
    struct table adopters; /* init and our ancestors, one of which gets the orphans */
    char *mark;            /* in the environment of whatever we started */
};

static void watch(struct sampler *sampler, uint32_t pid)
{
    if (table_get(&sampler->watched, pid))
        return;
    must(table_put(&sampler->watched, pid, sampler));
    *ARRAY_ADD(sampler->pids) = pid;
}

static uint32_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

/* 0 if `pid` has gone, or is only a thread. */
static uint32_t parent_of(uint32_t pid)
{
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%u/status", pid);
    host_read_text(path, text, sizeof text);
    return number_after(text, "\nTgid:") == pid ? number_after(text, "\nPPid:") : 0;
}

static bool has_mark(const struct sampler *sampler, uint32_t pid)
{
    char path[32], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%u/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    for (size_t size = 0; !found && getdelim(&entry, &size, '\0', file) > 0;)
        found = !strcmp(entry, sampler->mark);
    free(entry);
    fclose(file);
    return found;
}

struct sampler *sampler_create(const char *parts, pid_t root, uint64_t start_ns)
{
    struct sampler *sampler = allocate(1, sizeof *sampler);
    char *wanted = text_format("%s/" PARTS_OWN_NAME, parts), path[PATH_MAX];
    sampler->writer.fd = host_create_free_file(wanted, path, sizeof path);
    sampler->error = sampler->writer.fd < 0 ? errno : writer_add_index(&sampler->writer);
    free(wanted);
    sampler->boot_id = host_boot_id();
    sampler->offset_ns = (uint64_t)host_namespace_offset_ns();
    sampler->start_ns = sampler->previous_ns = sampler->written_ns = start_ns - sampler->offset_ns;
    sampler->newest_pid = (uint32_t)root;
    watch(sampler, (uint32_t)root);
    sampler->mark = text_format("TANDEM_PARTS=%s", parts);
    must(table_put(&sampler->adopters, 1, sampler));
    for (uint32_t pid = (uint32_t)getppid(); pid && !table_get(&sampler->adopters, pid);
         pid = parent_of(pid))
        must(table_put(&sampler->adopters, pid, sampler));
    return sampler;
}

static void add_sample(struct thread *thread)
{
    for (size_t i = 0; i < USAGE_SAMPLE_FIELDS; i++) {
        buffer_append_varint(&thread->samples, thread->last[i] - thread->written[i]);
        thread->written[i] = thread->last[i];
    }
}

static void note_samples(struct sampler *sampler, struct thread *thread)
{
    if (!thread->samples.size)
        return;
    struct buffer blob = {0};
    const char *texts[] = {sampler->boot_id.text, thread->process_name, thread->name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append(&blob, texts[i], strlen(texts[i]) + 1);
    buffer_append(&blob, thread->samples.data, thread->samples.size);
    uint64_t fields[] = {[USAGE_PID] = thread->pid,
                         [USAGE_TID] = thread->tid,
                         [USAGE_FIRST_SEEN_NS] = thread->first_seen_ns};
    note_append(&sampler->block.head, NOTE_USAGE, fields, USAGE_KEY_FIELDS, buffer_bytes(&blob));
    buffer_free(&blob);
    thread->samples.size = 0;
    memset(thread->written, 0, sizeof thread->written);
}

static size_t read_task_file(const struct thread *thread, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", thread->pid, thread->tid, name);
    return host_read_text(path, text, size);
}

/* The name is field 2 of proc_pid_stat(5), and the faults are 10 and 12. */
static void read_name_and_faults(struct thread *thread)
{
    char text[1024];
    read_task_file(thread, "stat", text, sizeof text);
    char *open = strchr(text, '('), *at = strrchr(text, ')');
    if (!open || !at)
        return;
    snprintf(thread->name, sizeof thread->name, "%.*s", (int)(at - open - 1), open + 1);
    for (int field = 3; field <= 12 && (at = strchr(at + 1, ' ')); field++)
        if (field == 10 || field == 12)
            thread->last[field == 10 ? USAGE_MINOR_FAULTS : USAGE_MAJOR_FAULTS] =
                strtoull(at, NULL, 10);
}

/* Ids are handed out in a cycle, and /proc/loadavg ends with the last. So only those since the
 * previous round need a look, and a parent comes before its children. A daemon's parent has gone by
 * then, so it is known by its environment. */
static void watch_children(struct sampler *sampler)
{
    char text[1024];
    host_read_text("/proc/loadavg", text, sizeof text);
    const char *space = strrchr(text, ' ');
    uint32_t newest = space ? (uint32_t)strtoul(space, NULL, 10) : sampler->newest_pid,
             limit = newest;
    if (newest < sampler->newest_pid &&
        host_read_text("/proc/sys/kernel/pid_max", text, sizeof text))
        limit = (uint32_t)strtoul(text, NULL, 10);
    for (uint32_t pid = sampler->newest_pid, tried = 0; pid != newest && tried < NEW_IDS_MAX;
         tried++) {
        pid = pid < limit ? pid + 1 : 0;
        uint32_t parent = parent_of(pid);
        if (table_get(&sampler->watched, parent) ||
            (table_get(&sampler->adopters, parent) && has_mark(sampler, pid)))
            watch(sampler, pid);
    }
    sampler->newest_pid = newest;
}

static void sample_thread(struct sampler *sampler, struct thread *thread)
{
    char text[128], *at;
    if (!read_task_file(thread, "schedstat", text, sizeof text))
        return;
    uint64_t running_ns = strtoull(text, &at, 10), queued_ns = strtoull(at, NULL, 10);
    bool idle =
        running_ns == thread->last[USAGE_RUNNING_NS] && queued_ns == thread->last[USAGE_QUEUED_NS];
    /* Of a stretch in which nothing changed, only the end is kept. */
    if (!idle && thread->idle)
        add_sample(thread);
    thread->idle = idle;
    thread->last[USAGE_RAW_NS] = clock_read_ns(CLOCK_MONOTONIC_RAW) - sampler->offset_ns;
    if (idle)
        return;
    thread->last[USAGE_RUNNING_NS] = running_ns;
    thread->last[USAGE_QUEUED_NS] = queued_ns;
    read_name_and_faults(thread);
    add_sample(thread);
}

static struct thread *thread_of(struct sampler *sampler, uint32_t pid, uint32_t tid)
{
    struct thread *thread = table_get(&sampler->threads, tid);
    if (!thread) {
        /* It started after the previous round, with all its counts at zero. */
        thread = allocate(1, sizeof *thread);
        *thread = (struct thread){.pid = pid,
                                  .tid = tid,
                                  .first_seen_ns = sampler->previous_ns,
                                  .last = {[USAGE_RAW_NS] = sampler->previous_ns},
                                  .idle = true};
        must(table_put(&sampler->threads, tid, thread));
    }
    thread->round = sampler->round;
    return thread;
}

/* Returns whether the process is still there. */
static bool sample_process(struct sampler *sampler, uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return false;
    const struct thread *first = NULL;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (!tid)
            continue;
        struct thread *thread = thread_of(sampler, pid, tid);
        sample_thread(sampler, thread);
        first = first ? first : thread;
        memcpy(thread->process_name, first->name, sizeof first->name);
    }
    closedir(tasks);
    return true;
}

/* Notes the samples of every thread if `all`, and forgets the threads that have gone. */
static void note_threads(struct sampler *sampler, bool all)
{
    ARRAY(struct thread *) gone = {0};
    for (size_t i = 0; i < sampler->threads.capacity; i++) {
        struct thread *thread = sampler->threads.slots[i].value;
        bool ended = thread && thread->round != sampler->round;
        if (ended && thread->idle && *thread->name)
            add_sample(thread);
        if (thread && (all || ended))
            note_samples(sampler, thread);
        if (ended)
            *ARRAY_ADD(gone) = thread;
    }
    for (size_t i = 0; i < gone.count; i++) {
        table_remove(&sampler->threads, gone.items[i]->tid);
        FREE_ALL(gone.items[i]->samples.data, gone.items[i]);
    }
    free(gone.items);
    if (all && !sampler->error)
        sampler->error = writer_add_block(&sampler->writer, &sampler->block);
    if (sampler->error)
        sampler->block.head.size = 0;
}

int64_t sampler_sample(struct sampler *sampler)
{
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - sampler->offset_ns;
    sampler->round++;
    watch_children(sampler);
    for (size_t i = 0; i < sampler->pids.count;) {
        if (sample_process(sampler, sampler->pids.items[i])) {
            i++;
        } else {
            table_remove(&sampler->watched, sampler->pids.items[i]);
            sampler->pids.items[i] = sampler->pids.items[--sampler->pids.count];
        }
    }
    bool write = now_ns - sampler->written_ns >= WRITE_INTERVAL_NS;
    note_threads(sampler, write);
    sampler->written_ns = write ? now_ns : sampler->written_ns;
    sampler->previous_ns = now_ns;
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    uint64_t rest_ns = MAX(MIN(cost_ns * COST_FACTOR, GAP_NS), cost_ns * COST_FACTOR_MIN);
    return MAX(INTERVAL_NS, (int64_t)MAX(rest_ns, (now_ns - sampler->start_ns) / AGE_DIVISOR));
}

int sampler_finish(struct sampler *sampler)
{
    sampler->round++;
    note_threads(sampler, true);
    int error = sampler->error ? sampler->error : writer_add_index(&sampler->writer);
    if (sampler->writer.fd >= 0)
        close(sampler->writer.fd);
    writer_free(&sampler->writer);
    block_free(&sampler->block);
    table_free(&sampler->watched);
    table_free(&sampler->threads);
    table_free(&sampler->adopters);
    FREE_ALL(sampler->mark, sampler->pids.items, sampler);
    return error;
}
