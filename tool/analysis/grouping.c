#include "tool/analysis/grouping.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SUBEXPRESSIONS = 10
};

/* The number in an escape such as \1 at `text`, or -1. */
static int reference_at(const char *text)
{
    return text[0] == '\\' && text[1] >= '0' && text[1] <= '9' ? text[1] - '0' : -1;
}

char *grouping_add_rename(struct grouping *grouping, const char *rule)
{
    const char *equals = strrchr(rule, '=');
    if (!equals || equals == rule)
        return text_format("it is not REGEX=TEXT");
    struct rename *rename = allocate(1, sizeof *rename);
    char *pattern = text_copy(bytes_of(rule, (size_t)(equals - rule)));
    int error = regcomp(&rename->pattern, pattern, REG_EXTENDED);
    free(pattern);
    if (error) {
        char message[128];
        regerror(error, &rename->pattern, message, sizeof message);
        free(rename);
        return text_format("%s", message);
    }
    rename->text = equals + 1;
    *ARRAY_ADD(grouping->renames) = rename;
    for (const char *at = rename->text; *at; at++)
        if (reference_at(at) > (int)rename->pattern.re_nsub)
            return text_format("the expression has no group %c", at[1]);
    return NULL;
}

void grouping_free(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->renames.count; i++) {
        regfree(&grouping->renames.items[i]->pattern);
        free(grouping->renames.items[i]);
    }
    free(grouping->renames.items);
}

static void append_replaced(const struct rename *rename, struct buffer *out, struct bytes name)
{
    char *copy = text_copy(name);
    size_t done = 0;
    regmatch_t matches[SUBEXPRESSIONS];
    while (copy[done] && !regexec(&rename->pattern, copy + done, SUBEXPRESSIONS, matches,
                                  done ? REG_NOTBOL : 0)) {
        const char *rest = copy + done;
        buffer_append(out, rest, (size_t)matches[0].rm_so);
        for (const char *at = rename->text; *at; at++) {
            int number = reference_at(at);
            if (number < 0)
                buffer_append(out, at, 1);
            else if (matches[number].rm_so >= 0)
                buffer_append(out, rest + matches[number].rm_so,
                              (size_t)(matches[number].rm_eo - matches[number].rm_so));
            at += number >= 0;
        }
        done += (size_t)matches[0].rm_eo;
        if (matches[0].rm_so == matches[0].rm_eo && copy[done])
            buffer_append(out, copy + done++, 1);
    }
    if (done < name.size)
        buffer_append(out, name.data + done, name.size - done);
    free(copy);
}

void grouping_append_name(const struct grouping *grouping, struct buffer *out, struct bytes name)
{
    size_t start = out->size;
    buffer_append(out, name.data, name.size);
    for (size_t i = 0; i < grouping->renames.count && out->size > start; i++) {
        struct buffer next = {0};
        append_replaced(grouping->renames.items[i], &next,
                        bytes_of(out->data + start, out->size - start));
        out->size = start;
        buffer_append(out, next.data, next.size);
        buffer_free(&next);
    }
}

/* What follows the key. Its data is NULL if there is no such attribute. */
static struct bytes keyed(struct bytes attributes, enum attribute_type type, const char *key)
{
    struct reader in = reader_of(attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);)
        if (attribute.type == type &&
            bytes_equal(bytes_next_text(&attribute.payload), bytes_of_text(key)))
            return attribute.payload;
    return bytes_of(NULL, 0);
}

static uint64_t number_in(struct bytes payload)
{
    struct reader in = reader_of(payload);
    return get_varint(&in);
}

uint64_t attribute_number(struct bytes attributes, const char *key)
{
    return number_in(keyed(attributes, ATTRIBUTE_NUMBER, key));
}

static void append_number(struct buffer *out, const char *before, uint64_t number,
                          const char *after)
{
    char text[48];
    buffer_append(out, text,
                  (size_t)snprintf(text, sizeof text, "%s%" PRIu64 "%s", before, number, after));
}

static void append_size(struct buffer *out, struct bytes attributes)
{
    static const char *const dimensions[] = {"grid", "global", "groups"};
    struct bytes found = keyed(attributes, ATTRIBUTE_NUMBER, "bytes");
    if (found.data) {
        append_number(out, "", number_in(found), " bytes");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(dimensions); i++) {
        found = keyed(attributes, ATTRIBUTE_STRING, dimensions[i]);
        if (found.data) {
            buffer_append(out, found.data, found.size);
            return;
        }
    }
    found = trace_attribute(attributes, ATTRIBUTE_VALUE);
    if (found.data)
        append_number(out, "", number_in(found), "");
}

void grouping_append_group(const struct grouping *grouping, struct buffer *out,
                           const struct trace_process *process, struct bytes attributes)
{
    if (grouping->by == GROUP_SIZE)
        append_size(out, attributes);
    if (grouping->by == GROUP_RANK && process->rank >= 0)
        append_number(out, "rank ", (uint64_t)process->rank, "");
}

static bool starts_with(struct bytes name, const char *prefix)
{
    return name.size >= strlen(prefix) && !memcmp(name.data, prefix, strlen(prefix));
}

bool name_is_gpu_call(struct bytes name)
{
    static const char *const prefixes[] = {"cl", "cu", "cuda", "vk"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        /* The capital and the small letter tell cuMemAlloc from a range such as cuBLAS. */
        if (name.size > length + 1 && starts_with(name, prefixes[i]) && name.data[length] >= 'A' &&
            name.data[length] <= 'Z' &&
            (name.data[length + 1] >= 'a' || starts_with(name, "clSVM")))
            return !memchr(name.data, ' ', name.size);
    }
    return false;
}

bool name_is_present(struct bytes name)
{
    return starts_with(name, "vkQueuePresent") || starts_with(name, "vkAcquireNextImage") ||
           starts_with(name, "vkWaitForPresent");
}

bool name_is_mpi_call(struct bytes name)
{
    return starts_with(name, "MPI_");
}

bool name_is_nccl_kernel(struct bytes name)
{
    return starts_with(name, "nccl");
}
