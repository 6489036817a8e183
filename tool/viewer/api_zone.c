/* Everything about the zone under the pointer. Numbers that may need 64 bits go as text. */
#include <inttypes.h>

#include "tool/viewer/request.h"

static json_t *field_json(json_t *key, json_t *value)
{
    return json_pack("[oo]", key, value);
}

static json_t *number_json(struct bytes varint)
{
    struct reader in = reader_of(varint);
    return json_sprintf("%" PRIu64, get_varint(&in));
}

static json_t *frame_json(const struct trace_process *process, uint64_t address, int64_t end_ns)
{
    const struct trace_module *found = NULL;
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct trace_module *module = &process->modules.items[i];
        if (address - module->start < module->size && (!found || module->seen_ns <= end_ns))
            found = module;
    }
    return json_pack("{so so so}", "address", json_sprintf("0x%" PRIx64, address), "module",
                     page_text(found ? found->path : NULL), "offset",
                     json_sprintf("0x%" PRIx64, found ? address - found->bias : 0));
}

static json_t *stack_json(const struct pixel_pick *pick, struct bytes attributes)
{
    json_t *stack = json_array();
    struct bytes frames = trace_attribute(attributes, ATTRIBUTE_CALLSTACK);
    uint64_t address;
    for (size_t at = 0; at + sizeof address <= frames.size; at += sizeof address) {
        memcpy(&address, frames.data + at, sizeof address);
        json_array_append_new(stack,
                              frame_json(pick->batch.track->process, address, pick->zone->end_ns));
    }
    return stack;
}

static void add_attributes(json_t *json, const struct pixel_pick *pick)
{
    uint32_t index = pick->zone->attributes;
    struct bytes attributes = index ? pick->batch.strings[index] : bytes_of("", 0);
    json_t *texts = json_array(), *fields = json_array();
    struct bytes value = trace_attribute(attributes, ATTRIBUTE_VALUE);
    if (value.data)
        json_array_append_new(fields, field_json(json_string("Value"), number_json(value)));

    struct reader in = reader_of(attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        struct bytes rest = attribute.payload;
        if (attribute.type == ATTRIBUTE_TEXT) {
            json_array_append_new(texts, text_json(rest));
        } else if (attribute.type == ATTRIBUTE_NUMBER || attribute.type == ATTRIBUTE_STRING) {
            json_t *key = text_json(bytes_next_text(&rest));
            json_t *text = attribute.type == ATTRIBUTE_NUMBER ? number_json(rest) : text_json(rest);
            json_array_append_new(fields, field_json(key, text));
        }
    }
    json_object_set_new(json, "texts", texts);
    json_object_set_new(json, "fields", fields);
    json_object_set_new(json, "stack", stack_json(pick, attributes));
}

static json_t *span_json(const struct request *request, const struct trace_span *span)
{
    return json_pack("{so sI sI}", "origin",
                     span->origin ? json_integer(span->origin->index) : json_null(), "submitNs",
                     page_ns(request, span->submit_ns), "errorNs", (json_int_t)span->error_ns);
}

static json_t *zone_json(const struct request *request, const struct pixel_pick *pick)
{
    const struct trace_batch *batch = &pick->batch;
    const struct trace_zone *zone = pick->zone;
    const struct trace_site *site = trace_site(batch->track->process, zone->site);
    json_t *json = json_object();
    json_object_set_new(json, "track", json_integer(batch->track->index));
    json_object_set_new(json, "row", json_integer(zone->row));
    json_object_set_new(json, "name", text_json(trace_zone_name(batch, zone)));
    json_object_set_new(json, "tint", json_integer(pick->tint));
    json_object_set_new(json, "startNs", json_integer(page_ns(request, zone->start_ns)));
    json_object_set_new(json, "endNs", json_integer(page_ns(request, zone->end_ns)));
    json_object_set_new(json, "selfNs", json_integer(zone->self_ns));
    json_object_set_new(json, "unfinished", json_boolean(batch->unfinished));
    json_object_set_new(json, "function", page_text(site->function));
    json_object_set_new(json, "file", page_text(site->file));
    json_object_set_new(json, "line", json_integer(site->line));
    json_object_set_new(json, "span",
                        batch->spans ? span_json(request, &batch->spans[zone - batch->zones])
                                     : json_null());
    add_attributes(json, pick);
    return json;
}

void api_zone(struct request *request)
{
    const struct trace *trace = request->trace;
    int64_t track = request_integer(request, "track", 0, (int64_t)trace->tracks.count - 1);
    int64_t row = request_integer(request, "row", 0, INT32_MAX);
    int64_t at_ns = request_integer(request, "at", -PAGE_NS_MAX, PAGE_NS_MAX);
    int64_t step_ns = request_integer(request, "step", 1, PAGE_STEP_NS_MAX);
    if (request->error)
        return;
    struct pixel_pick pick = pixels_pick(request->pixels, trace->tracks.items[track], (uint32_t)row,
                                         trace->start_ns + at_ns, step_ns);
    request_reply(request, pick.zone ? zone_json(request, &pick) : json_null());
}
