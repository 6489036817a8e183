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

static void add_attributes(const struct request *request, json_t *json,
                           const struct pixel_pick *pick)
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
    const struct trace_batch *batch = &pick->batch;
    int64_t ns =
        batch->spans ? batch->spans[pick->zone - batch->zones].submit_ns : pick->zone->end_ns;
    json_object_set_new(json, "stack",
                        page_stack(request, batch->track->process,
                                   trace_attribute(attributes, ATTRIBUTE_CALLSTACK), ns));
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
    if (batch->track->fiber)
        json_object_set_new(
            json, "suspendedNs",
            json_integer(trace_suspended_ns(batch->track, zone->start_ns, zone->end_ns)));
    add_attributes(request, json, pick);
    return json;
}

void api_zone(struct request *request)
{
    size_t track = request_track(request);
    uint32_t row = (uint32_t)request_integer(request, "row", 0, INT32_MAX);
    int64_t at_ns = request_time(request, "at");
    int64_t step_ns = request_integer(request, "step", 1, PAGE_STEP_NS_MAX);
    if (request->error)
        return;
    if (request_event_track(request, track)) {
        request_reply(request, event_json(request, track, row, at_ns, step_ns));
        return;
    }
    struct pixel_pick pick =
        pixels_pick(request->pixels, request->trace->tracks.items[track], row, at_ns, step_ns);
    request_reply(request, pick.zone ? zone_json(request, &pick) : json_null());
}

/* The innermost zone of a thread at a time. */
void api_launcher(struct request *request)
{
    const struct trace *trace = request->trace;
    int64_t index = request_integer(request, "track", 0, (int64_t)trace->tracks.count - 1);
    int64_t at_ns = request_time(request, "at");
    if (request->error)
        return;
    const struct trace_track *track = trace->tracks.items[index];
    uint32_t rows = 0; /* that have a zone there */
    for (uint32_t most = track->rows; rows < most;) {
        uint32_t row = MIN(2 * rows, (rows + most) / 2);
        if (pixels_pick(request->pixels, track, row, at_ns, 1).zone)
            rows = row + 1;
        else
            most = row;
    }
    struct pixel_pick pick = pixels_pick(request->pixels, track, MAX(rows, 1) - 1, at_ns, 1);
    request_reply(request, pick.zone ? zone_json(request, &pick) : json_null());
}
