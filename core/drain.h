/* The hot loop of every collection, with the plan's trace and the binding's scan inlined.
 *
 * The worklist mixes edge enqueuing and node enqueuing. A reference into a condemned block is
 * pushed as its slot, since the slot must be updated once the object has moved. Any other is pushed
 * as its object, which is marked first, so that it is pushed and fetched only once however many
 * slots refer to it. */
#ifndef MD_DRAIN_H
#define MD_DRAIN_H

#include "visitor.h"

#define MD_RANGE_AHEAD_SLOTS (4 * MD_SLICE_SLOTS)

/* A plan with white bits has the drains that do not move for those alone. The others are right even
 * where nothing is condemned. */
MD_INLINE bool md_is_moving(const struct md_worker *worker)
{
    if (MD_HAS_WHITE_BITS || MD_PLAN_ALWAYS_MOVES)
        return !md_is_whitening(worker);
    return MIDDEN_PLAN_MOVES && worker->trace->context->collection.copy_to;
}

MD_INLINE void md_scan(struct md_tracer *tracer, md_ref object, uintptr_t header)
{
    if (MD_HAS_UNBARRIERED && md_unlikely(tracer->worker->trace->unbarriered) &&
        (MIDDEN_BINDING_IS_UNBARRIERED(header))) {
        const struct md_trace *trace = tracer->worker->trace;
        md_word_set_add(trace->unbarriered, object);
        if (trace->defers)
            return;
    }
    midden_binding_scan(object, header, md_visitor(MD_VISIT_PUSH, tracer));
}

/* Traces an object. If that is the first to reach it, the caller must go on to scan it. */
MD_INLINE md_ref md_trace_one(struct md_tracer *tracer, md_ref object)
{
    tracer->has_reached = false;
    md_ref traced =
        tracer->whitens ? md_mark(tracer, object) : plan_trace(md_plan_of(tracer), tracer, object);
    if (tracer->has_reached) {
        if (MIDDEN_PLAN_MARKS_BYTES)
            md_mark_with_size(md_tracer_metadata(tracer), tracer->marks, traced,
                              tracer->reached_bytes, tracer->parallel);
        tracer->objects++;
        tracer->bytes += tracer->reached_bytes;
        if (!md_nearly_always(!tracer->watched))
            tracer->top = md_closure_watch(tracer->worker, tracer->top, object);
    }
    return traced;
}

MD_INLINE uintptr_t md_entry_value(md_entry entry)
{
    md_slot slot = (md_slot)(entry - MD_ENTRY_SLOT);
    if ((MIDDEN_PLAN_CONCURRENT && MD_PLAN_JUDGES_EDGES) || MD_SHARES_SLOTS)
        return md_slot_load(md_kind_of(slot), md_place_of(slot));
    return *slot;
}

MD_INLINE bool md_is_slot_entry(const struct md_tracer *tracer, md_entry entry)
{
    return (tracer->moving || MD_PLAN_JUDGES_EDGES) && md_entry_is_slot(entry);
}

/* A slot is pushed only if it refers to the heap, and while objects move no mutator can change it.
 * To say so spares the binding's test for immediates. */
MD_INLINE uintptr_t md_entry_address(const struct md_tracer *tracer, md_entry entry, uintptr_t bits)
{
    uintptr_t address = md_address_in(tracer, md_kind_of((md_slot)entry), bits);
    md_assume_(address || !tracer->moving);
    return address;
}

MD_INLINE md_ref md_entry_object(const struct md_tracer *tracer, md_entry entry)
{
    if (!md_is_slot_entry(tracer, entry))
        return (md_ref)entry;
    return (md_ref)md_entry_address(tracer, entry, md_entry_value(entry));
}

MD_INLINE void md_prefetch(const struct md_tracer *tracer, md_entry entry, size_t body_bytes)
{
    md_ref object = md_entry_object(tracer, entry);
    __builtin_prefetch(md_header_of(object));
    __builtin_prefetch((void *)((uintptr_t)object + body_bytes));
    MD_PREFETCH_METADATA(tracer, object);
}

MD_INLINE void md_follow(struct md_tracer *tracer, md_entry entry)
{
    md_ref traced;
    if (md_is_slot_entry(tracer, entry)) {
        md_slot slot = (md_slot)(entry - MD_ENTRY_SLOT);
        enum midden_slot_kind kind = md_kind_of(slot);
        uintptr_t bits = md_entry_value(entry), address = md_entry_address(tracer, entry, bits);
        /* During concurrent marking, a mutator may have changed the slot since it was pushed. */
        if (!tracer->moving && !md_is_in_heap(tracer, address))
            return;
        tracer->premarked = false;
        size_t inner_bytes = md_inner_bytes(tracer, kind, address);
        traced = md_trace_one(tracer, (md_ref)(address - inner_bytes));
        if (tracer->moving)
            md_slot_update(tracer, kind, md_place_of(slot), bits, (uintptr_t)traced + inner_bytes);
        md_report_update(tracer, md_place_of(slot), traced);
    } else if (md_unlikely(md_interior_bytes(entry))) {
        if (MIDDEN_PLAN_MARKS_BYTES)
            md_store(md_mark_byte(tracer->marks, entry), (uint8_t)0);
        else
            md_table_clear(tracer->marks, (void *)entry);
        md_mark_and_push(tracer, (md_ref)(entry - md_interior_bytes(entry)));
        return;
    } else {
        tracer->premarked = true;
        traced = md_trace_one(tracer, (md_ref)entry);
    }
    if (tracer->has_reached)
        md_scan(tracer, traced, tracer->reached_header);
}

/* Visits the first slice of a range, and puts back the rest. */
MD_INLINE void md_follow_range(struct md_tracer *tracer, md_entry entry)
{
    size_t count = md_entry_count(entry), now = md_min(count, MD_SLICE_SLOTS);
    enum midden_slot_kind kind = md_kind_of(md_entry_slot(entry));
    struct midden_visitor visitor = midden_as(md_visitor(MD_VISIT_PUSH, tracer), kind);
    void *slots = md_place_of(md_entry_slot(entry));
    if (count > now)
        md_push(tracer,
                md_entry_of_range(md_nth_slot(visitor, md_entry_slot(entry), now), count - now));
    /* Slices are taken in rising order, but the slots of each in falling order. The hardware
     * prefetcher does not follow that pattern, so later slices are prefetched here. */
    for (size_t i = MD_RANGE_AHEAD_SLOTS; i < md_min(count, MD_RANGE_AHEAD_SLOTS + now); i += 8)
        __builtin_prefetch(md_nth_slot(visitor, slots, i));
    while (now > 0)
        midden_visit(visitor, md_nth_slot(visitor, slots, --now));
}

MD_INLINE bool md_poll(struct md_tracer *tracer, size_t waiting)
{
    struct md_worker *worker = tracer->worker;
    worker->list.top = tracer->top;
    worker->counts.objects += tracer->objects;
    tracer->objects = 0;
    bool goes_on =
        md_closure_poll(worker, waiting + md_min(tracer->delayed - tracer->tested, MD_MARK_DELAY));
    tracer->top = worker->list.top;
    return goes_on;
}

/* Drains the worklist through a FIFO prefetch queue. An entry's object is prefetched as the entry
 * is popped, and traced only after `distance` more entries have joined the queue, so that the cache
 * misses overlap. The queue slides along its array, and the workers poll when it reaches the end.
 *
 * Nearly always the queue is full and the order is depth-first, so that one entry comes and one
 * goes. One comparison tells that case: `floor` is then the worklist's bottom, and otherwise lies
 * above every top. A floor that is stale and too high only sends one entry the long way.
 *
 * A ring, `unmarked`, does the same as the queue for the mark bits of distant objects; see
 * md_push_slot(). If a poll ends the loop early, both are emptied back onto the worklist. */
MD_INLINE void md_drain_as(struct md_worker *worker, bool moving, bool parallel)
{
    const struct midden_options *options = &worker->trace->context->options;
    const size_t distance =
        MIDDEN_PLAN_GENERATIONAL && worker->trace->context->collection.kind == MD_YOUNG
            ? md_min(options->prefetch_distance, options->young_prefetch_limit)
            : options->prefetch_distance;
    const bool breadth_first = options->trace_order == MD_BREADTH_FIRST;
    const size_t body_bytes = worker->trace->prefetch_bytes;
    struct md_worklist *list = &worker->list;
    md_entry queue[MD_POLL_ENTRIES + MD_MAX_PREFETCH_DISTANCE], *head = queue, *floor = list->end;
    md_ref unmarked[MD_MARK_DELAY] = {NULL};
    size_t waiting = 0;
    struct md_tracer tracer;
    md_tracer_load(&tracer, worker, moving, parallel);
    tracer.whitens = MD_HAS_WHITE_BITS && !moving; /* as it was, but now a constant */
    tracer.unmarked = unmarked;
    tracer.delays_marks = true;
    for (;;) {
        if (md_nearly_always(tracer.top > floor) &&
            md_nearly_always(!md_entry_count(tracer.top[-1]))) {
            md_prefetch(&tracer, head[distance] = *--tracer.top, body_bytes);
        } else if (tracer.top != list->bottom) {
            md_entry entry = breadth_first ? *list->bottom++ : *--tracer.top;
            if (md_entry_count(entry)) {
                md_follow_range(&tracer, entry);
                continue;
            }
            md_prefetch(&tracer, head[waiting] = entry, body_bytes);
            if (waiting < distance) {
                waiting++;
                continue;
            }
            floor = breadth_first ? list->end : list->bottom;
        } else if (waiting > 0) {
            waiting--;
            floor = list->end;
        } else if (md_mark_oldest(&tracer)) {
            continue;
        } else {
            break;
        }
        md_follow(&tracer, *head++);
        if (md_nearly_always(head != queue + MD_POLL_ENTRIES))
            continue;
        head = (md_entry *)memcpy(queue, head, waiting * sizeof *head);
        floor = list->end;
        if (!md_poll(&tracer, waiting))
            break;
    }
    while (md_mark_oldest(&tracer))
        continue;
    while (waiting > 0)
        md_push(&tracer, head[--waiting]);
    md_tracer_save(&tracer);
}

static void md_drain(struct md_worker *worker)
{
    if (md_is_moving(worker) && worker->trace->parallel)
        md_drain_as(worker, true, true);
    else if (md_is_moving(worker))
        md_drain_as(worker, true, false);
    else if (worker->trace->parallel)
        md_drain_as(worker, false, true);
    else
        md_drain_as(worker, false, false);
}

/* The one copy of the binding's scan that serves all but the drains. */
static MD_NOINLINE void md_scan_batch(struct md_worker *worker, const md_ref *objects,
                                      const uintptr_t *headers, size_t count)
{
    struct md_tracer tracer;
    md_tracer_load(&tracer, worker, md_is_moving(worker), worker->trace->parallel);
    for (size_t i = 0; i < count; i++)
        md_scan(&tracer, objects[i], headers ? headers[i] : MD_BINDING_HEADER(objects[i]));
    md_tracer_save(&tracer);
}

static void md_scan_objects(struct md_worker *worker, const md_ref *objects, size_t count)
{
    md_scan_batch(worker, objects, NULL, count);
}

static void md_trace_objects(struct md_worker *worker, md_ref *objects, size_t count)
{
    md_ref reached[32]; /* few, since this may run on a fiber's small stack */
    uintptr_t headers[md_count_of(reached)];
    for (size_t i = 0; i < count;) {
        struct md_tracer tracer;
        size_t found = 0;
        md_tracer_load(&tracer, worker, md_is_moving(worker), worker->trace->parallel);
        tracer.is_root = true;
        for (; i < count && found < md_count_of(reached); i++) {
            if (!objects[i])
                continue;
            reached[found] = objects[i] = md_trace_one(&tracer, objects[i]);
            headers[found] = tracer.reached_header;
            found += tracer.has_reached;
        }
        md_tracer_save(&tracer);
        if (found > 0)
            md_scan_batch(worker, reached, headers, found);
    }
}

static void md_visit_slots(struct md_worker *worker, const uintptr_t *slots, size_t count)
{
    struct md_tracer tracer;
    md_tracer_load(&tracer, worker, md_is_moving(worker), worker->trace->parallel);
    while (count > 0) {
        md_slot slot = (md_slot)slots[--count];
        md_push_slot(&tracer, md_kind_of(slot), (md_slot)md_place_of(slot));
    }
    md_tracer_save(&tracer);
}

static void md_scan_part(struct md_worker *worker, md_ref object, uintptr_t from, uintptr_t to)
{
    struct md_tracer tracer;
    struct md_sifter sifter = {&tracer, {0, 0}, from, to};
    md_tracer_load(&tracer, worker, md_is_moving(worker), worker->trace->parallel);
    midden_binding_scan(object, MD_BINDING_HEADER(object), md_visitor(MD_VISIT_SIFT, &sifter));
    md_tracer_save(&tracer);
}

static void md_sift_objects(struct md_worker *worker, const md_ref *objects, size_t count,
                            struct md_slot_filter filter)
{
    struct md_tracer tracer;
    struct md_sifter sifter = {&tracer, filter, 0, 0};
    md_tracer_load(&tracer, worker, false, false);
    for (size_t i = 0; i < count; i++)
        midden_binding_scan(objects[i], MD_BINDING_HEADER(objects[i]),
                            md_visitor(MD_VISIT_SIFT, &sifter));
}

#endif
