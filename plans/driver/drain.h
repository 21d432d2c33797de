/* The hot loop of every collection, with the plan's trace and the binding's scan inlined. */
#ifndef MD_DRAIN_H
#define MD_DRAIN_H

#include "visitor.h"

#define MD_POLL_SLOTS 128
#define MD_RING_SLOTS (MD_MAX_PREFETCH_DISTANCE + 1)

/* Traces an object and, if it had not been reached, pushes its slots. */
MD_INLINE md_ref md_trace_and_scan(struct plan *plan, struct md_tracer *tracer, md_ref object,
                                   bool watched)
{
    tracer->reached = NULL;
    md_ref traced = plan_trace(plan, tracer, object);
    if (tracer->reached) {
        tracer->objects++;
        tracer->bytes += tracer->reached_bytes;
        midden_binding_scan(tracer->reached, tracer->reached_header,
                            md_visitor(MD_VISIT_PUSH, tracer));
        if (md_unlikely(watched))
            tracer->worker->trace->watch(tracer->worker->trace, object);
    }
    return traced;
}

MD_INLINE void md_follow(struct plan *plan, struct md_tracer *tracer, md_slot slot, uintptr_t value,
                         bool watched)
{
    md_ref object = (md_ref)md_decode(value);
    md_ref traced = md_trace_and_scan(plan, tracer, object, watched);
    if (MIDDEN_PLAN_MOVES && traced != object)
        md_store(slot, md_encode(value, traced));
}

/* A slot waits in a ring, while its object is fetched, until `distance` more have joined it. */
static void md_drain(void *plan, struct md_worker *worker)
{
    struct {
        md_slot slot;
        uintptr_t value;
    } ring[MD_RING_SLOTS];
    struct md_worklist *list = &worker->list;
    const struct midden_options *options = &worker->trace->context->options;
    const size_t distance = options->prefetch_distance;
    const bool breadth_first = options->trace_order == MD_BREADTH_FIRST;
    const bool watched = worker->trace->watch != NULL;
    size_t entered = 0, followed = 0;
    struct md_tracer tracer;
    md_tracer_load(&tracer, worker);
    for (;;) {
        if (tracer.top != list->bottom && entered - followed <= distance) {
            md_entry entry = md_unlikely(breadth_first) ? *list->bottom++ : *--tracer.top;
            if (md_unlikely(md_entry_count(entry))) {
                size_t count = md_entry_count(entry), now = md_min(count, MD_SLICE_SLOTS);
                if (count > now)
                    md_push(&tracer, md_entry_of_range(md_entry_slot(entry) + now, count - now));
                midden_visit_range(md_visitor(MD_VISIT_PUSH, &tracer), md_entry_slot(entry), now);
                continue;
            }
            uintptr_t value = md_slot_load((md_slot)entry);
            if (md_unlikely(!md_is_in_heap(&tracer, md_decode(value))))
                continue;
            __builtin_prefetch(md_header_of((md_ref)md_decode(value)));
            ring[entered % MD_RING_SLOTS].slot = (md_slot)entry;
            ring[entered++ % MD_RING_SLOTS].value = value;
            if (entered - followed <= distance)
                continue;
        } else if (entered == followed) {
            break;
        }
        size_t oldest = followed++ % MD_RING_SLOTS;
        md_follow((struct plan *)plan, &tracer, ring[oldest].slot, ring[oldest].value, watched);
        if (md_unlikely(followed % MD_POLL_SLOTS == 0)) {
            md_tracer_save(&tracer);
            if (!md_closure_poll(worker))
                return;
            md_tracer_load(&tracer, worker);
        }
    }
    md_tracer_save(&tracer);
}

static void md_trace_objects(void *plan, struct md_worker *worker, md_ref *objects, size_t count)
{
    struct md_tracer tracer;
    md_tracer_load(&tracer, worker);
    for (size_t i = 0; i < count; i++)
        if (objects[i])
            objects[i] = md_trace_and_scan((struct plan *)plan, &tracer, objects[i],
                                           worker->trace->watch != NULL);
    md_tracer_save(&tracer);
}

static void md_scan_objects(struct md_worker *worker, const md_ref *objects, size_t count)
{
    struct md_tracer tracer;
    md_tracer_load(&tracer, worker);
    for (size_t i = 0; i < count; i++)
        midden_binding_scan(objects[i], md_load(md_header_of(objects[i])),
                            md_visitor(MD_VISIT_PUSH, &tracer));
    md_tracer_save(&tracer);
}

#endif
