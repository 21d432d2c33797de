/* Times pauses and concurrent phases, adds them to the record, and tells the listeners. */
#include "collect.h"

/* Without memory, the list is cut short. */
static void list_mutators(struct midden_heap *heap, struct midden_event *event)
{
    struct md_recorder *recorder = &heap->recorder;
    recorder->stopped.count = 0;
    MD_FOR_EACH_MUTATOR (mutator, heap) {
        if (!mutator->event_id)
            mutator->event_id = ++recorder->last_mutator_id;
        md_vector_push(&recorder->stopped, &mutator->event_id, sizeof mutator->event_id);
    }
    event->mutator_count = recorder->stopped.count;
    event->mutators = recorder->stopped.items;
}

void md_span_begin(struct midden_heap *heap, struct md_span *span, enum midden_type type,
                   enum midden_cause cause)
{
    bool is_pause = type != MIDDEN_TYPE_CONCURRENT_MARK && type != MIDDEN_TYPE_CONCURRENT_SWEEP;
    struct md_pool_usage usage = md_pool_usage(&heap->context.pool);
    uint64_t now_ns = midden_heap_now_ns(heap);
    span->shown = (struct midden_span){
        .type = type,
        .cause = cause,
        .is_pause = is_pause,
        .epoch = heap->stats.collections + 1,
        .request_ns = is_pause ? heap->cycle.request_ns : now_ns,
        .start_ns = now_ns,
        .used_before_bytes = usage.used_bytes,
        .heap_bytes = usage.limit_bytes,
    };
    span->own_cpu_ns = md_thread_cpu_ns();
    span->helper_cpu_ns = heap->helpers.cpu_ns;
    md_record_span_begin(heap, &span->shown);
    md_events_emit(&heap->events,
                   &(struct midden_event){.kind = MIDDEN_EVENT_SPAN_BEGIN, .span = &span->shown});
}

void md_span_end(struct midden_heap *heap, struct md_span *span)
{
    struct midden_span *shown = &span->shown;
    struct md_pool_usage usage = md_pool_usage(&heap->context.pool);
    shown->used_after_bytes = usage.used_bytes;
    shown->heap_bytes = usage.limit_bytes;
    shown->cpu_ns =
        md_thread_cpu_ns() - span->own_cpu_ns + heap->helpers.cpu_ns - span->helper_cpu_ns;
    struct midden_event event = {.kind = MIDDEN_EVENT_SPAN_END, .span = shown};
    if (shown->is_pause)
        list_mutators(heap, &event);
    shown->end_ns = midden_heap_now_ns(heap);
    /* One step, so that all agree on which side of the timed part's edge it fell. */
    pthread_mutex_lock(&heap->events.lock);
    const struct midden_record *record = md_record_span_end(heap, shown);
    md_events_deliver(&heap->events, &event);
    if (record)
        md_events_deliver(&heap->events, &(struct midden_event){.kind = MIDDEN_EVENT_COLLECTION,
                                                                .record = record});
    pthread_mutex_unlock(&heap->events.lock);
    /* If another collection follows in the same stop, its pause starts here. */
    if (shown->is_pause)
        heap->cycle.request_ns = shown->end_ns;
}
