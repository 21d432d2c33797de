/* Times pauses and concurrent phases, adds them to the totals, and tells the listeners. */
#include "collect.h"

static void announce(struct midden_heap *heap, enum midden_event_kind kind, struct md_span *span)
{
    struct midden_event event = {.kind = kind, .span = &span->shown};
    md_events_emit(&heap->events, &event);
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
    announce(heap, MIDDEN_EVENT_SPAN_BEGIN, span);
}

void md_span_end(struct midden_heap *heap, struct md_span *span)
{
    struct midden_span *shown = &span->shown;
    struct md_pool_usage usage = md_pool_usage(&heap->context.pool);
    shown->used_after_bytes = usage.used_bytes;
    shown->heap_bytes = usage.limit_bytes;
    shown->cpu_ns =
        md_thread_cpu_ns() - span->own_cpu_ns + heap->helpers.cpu_ns - span->helper_cpu_ns;
    shown->end_ns = midden_heap_now_ns(heap);
    pthread_mutex_lock(&heap->lock);
    heap->stats.collector_cpu_ns += shown->cpu_ns;
    if (shown->is_pause) {
        heap->stats.pauses++;
        heap->stats.pause_total_ns += shown->end_ns - shown->request_ns;
        heap->stats.pause_max_ns =
            md_max(heap->stats.pause_max_ns, shown->end_ns - shown->request_ns);
        /* If another collection follows in the same stop, its pause starts here. */
        heap->cycle.request_ns = shown->end_ns;
    }
    pthread_mutex_unlock(&heap->lock);
    announce(heap, MIDDEN_EVENT_SPAN_END, span);
}
