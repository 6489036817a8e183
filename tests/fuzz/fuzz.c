#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "trace/blocks.h"

static char *scratch;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(const char *name)
{
    if (!scratch) {
        const char *folder = getenv("TMPDIR");
        scratch = text_format("%s/tandem-fuzz-XXXXXX", folder ? folder : "/tmp");
        REQUIRE(mkdtemp(scratch) && !atexit(remove_scratch));
    }
    return text_format("%s/%s", scratch, name);
}

void write_file(const char *path, struct bytes content)
{
    unlink(path); /* truncating would wait for the disk */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0 &&
            (!content.size || write(fd, content.data, content.size) == (ssize_t)content.size));
    close(fd);
}

struct buffer read_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    struct buffer content = {allocate(size, 1), size, size, false};
    REQUIRE(read_at(fd, content.data, size, 0));
    close(fd);
    return content;
}

unpacked_trace read_notes(const char *path)
{
    struct buffer file = read_file(path);
    unpacked_trace notes = {0};
    unpacked_read(&notes, buffer_bytes(&file));
    buffer_free(&file);
    return notes;
}

void write_notes(const char *path, unpacked_trace *notes)
{
    struct buffer file = unpacked_write(notes, SIZE_MAX, true);
    write_file(path, buffer_bytes(&file));
    buffer_free(&file);
    unpacked_free(notes);
}

struct bytes take_until(struct bytes *text, char separator)
{
    const uint8_t *found = text->size ? memchr(text->data, separator, text->size) : NULL;
    struct bytes taken = bytes_of(text->data, found ? (size_t)(found - text->data) : text->size);
    *text = found ? bytes_of(found + 1, text->size - taken.size - 1) : bytes_of(NULL, 0);
    return taken;
}

static bool check_batch(void *, unsigned, const struct trace_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        REQUIRE(zone->attributes < batch->string_count);
        REQUIRE(zone->site < batch->track->process->sites.count);
        REQUIRE(zone->row < batch->track->rows);
        REQUIRE(zone->end_ns >= zone->start_ns);
        REQUIRE(trace_zone_name(batch, zone).data);
    }
    return true;
}

void check_zones(struct trace *trace)
{
    trace_scan(trace, TRACE_WHOLE, &(struct trace_visitor){check_batch, NULL, NULL, 1});
}
