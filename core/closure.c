/* Keeps the workers supplied with work until there is none. */
#include "closure.h"

#include "barriers.h"
#include "jobs.h"

#define NARROWEST ((size_t)1 << 20)

static bool is_interrupted(const struct midden_heap *heap)
{
    return md_load(&heap->background.interrupted);
}

static size_t take_grey(struct midden_heap *heap, struct md_worker *worker)
{
    struct md_worklist *list = &worker->list;
    uintptr_t slots[MD_BATCH_SLOTS];
    size_t count = md_word_set_take(&heap->trace.grey.objects, list->start, md_worker_room(worker));
    list->bottom = list->start;
    list->top = list->start + count;
    if (count == 0 &&
        (count = md_word_set_take(&heap->trace.grey.slots, slots, md_worker_room(worker))))
        md_worker_follow_slots(worker, slots, count);
    return count;
}

/* Refills an empty worklist, from the overflow sets or else from a barrier's log.
 *
 * The closure cannot end with work left in the sets: only a busy worker adds to them, and every
 * worker comes here again before it goes idle. What running mutators log after that is left for the
 * next closure, which at the latest is in the remark pause. */
static bool find_work(struct midden_heap *heap, struct md_worker *worker)
{
    size_t count = take_grey(heap, worker);
    if (count == 0) {
        count = md_barriers_take(heap, worker);
        worker->counts.remembered += count;
    }
    worker->last_refill = count;
    return count > 0;
}

static bool wants_helpers(const struct midden_heap *heap, const struct md_worker *worker)
{
    return !heap->trace.parallel && heap->cycle.width > 1 &&
           worker->counts.objects >= heap->call_helpers_at &&
           (md_worklist_length(&worker->list) >= 2 ||
            heap->context.options.parallel_threshold == 0);
}

static void help(void *data, unsigned index);

static void call_helpers(struct midden_heap *heap)
{
    heap->trace.parallel = true;
    md_stealing_open(&heap->stealing, heap->cycle.width);
    md_workers_open(&heap->helpers, heap->cycle.width, help, heap);
}

static unsigned index_of(const struct midden_heap *heap, const struct md_worker *worker)
{
    return (unsigned)(worker - heap->workers);
}

static void end_stint(struct md_worker *worker, uint64_t start_ns)
{
    md_stint_end(worker, start_ns);
    if (worker->polls == 0)
        return;
    md_add(&worker->trace->polls, worker->polls);
    md_add(&worker->trace->narrowness, worker->narrowness);
    worker->polls = worker->narrowness = 0;
}

/* Helpers are woken only between drains, because a drain that began alone marks without atomic
 * instructions, and would lose marks to a second worker. */
static void work(struct midden_heap *heap, struct md_worker *worker)
{
    do {
        uint64_t start_ns = md_clock_ns();
        while (!is_interrupted(heap) &&
               (worker->list.top != worker->list.bottom || find_work(heap, worker))) {
            if (wants_helpers(heap, worker))
                call_helpers(heap);
            heap->ops.drain(worker);
        }
        /* Whoever finishes an interrupted trace finds its work in the grey set. */
        if (is_interrupted(heap))
            md_worklist_spill(&worker->list, &heap->trace.grey);
        end_stint(worker, start_ns);
    } while (heap->trace.parallel &&
             md_stealing_refill(&heap->stealing, index_of(heap, worker), &worker->list));
}

static void help(void *data, unsigned index)
{
    struct midden_heap *heap = data;
    if (md_stealing_join(&heap->stealing))
        work(heap, &heap->workers[index]);
}

md_entry *md_closure_watch(struct md_worker *worker, md_entry *top, md_ref object)
{
    worker->list.top = top;
    worker->trace->watch(worker, object);
    return worker->list.top;
}

/* Every busy worker is taken to have as many as this one. A listed block of a grey set has one at
 * least, and a source that has just filled a whole batch is taken to have another. */
static size_t pending_entries(const struct midden_heap *heap, const struct md_worker *worker,
                              size_t waiting)
{
    const struct md_grey *grey = &heap->trace.grey;
    size_t own = md_worklist_length(&worker->list) + waiting;
    if (worker->last_refill == MD_BATCH_SLOTS)
        own += MD_BATCH_SLOTS;
    return own * (heap->trace.parallel ? md_load(&heap->stealing.busy) : 1) +
           md_load(&grey->slots.block_count) + md_load(&grey->objects.block_count);
}

/* Each poll also samples the trace's width: how many entries could be followed at once. The mean of
 * its reciprocal, the narrowness, is the span over the work. A depth-first trace has fewer entries
 * pending than it might, so this errs towards a long span. */
bool md_closure_poll(struct md_worker *worker, size_t waiting)
{
    struct midden_heap *heap = md_heap_of_worker(worker);
    worker->polls++;
    worker->narrowness += NARROWEST / md_max(pending_entries(heap, worker, waiting), 1);
    if (heap->trace.parallel)
        md_stealing_offer(&heap->stealing, index_of(heap, worker), &worker->list);
    return !is_interrupted(heap) && !wants_helpers(heap, worker);
}

md_entry *md_closure_make_room(struct md_worker *worker, md_entry *top)
{
    worker->list.top = top;
    struct md_trace *trace = worker->trace;
    md_worklist_make_room(&worker->list, trace->context->options.trace_order == MD_BREADTH_FIRST,
                          &trace->grey);
    return worker->list.top;
}

/* The first `parallel-threshold` objects are always one worker's, and so are serial. */
static void note_shared(struct midden_heap *heap, uint64_t wall_ns)
{
    const struct md_trace *trace = &heap->trace;
    double entries = (double)trace->polls * MD_POLL_ENTRIES;
    double solo_share = (double)heap->context.options.parallel_threshold / entries;
    uint64_t solo_ns = (uint64_t)((double)trace->work_ns * solo_share);
    uint64_t work_ns = md_less(trace->work_ns, solo_ns);
    double span_share = (double)trace->narrowness / (double)(trace->polls * NARROWEST);
    md_note_shared(heap, (struct md_shared_time){md_less(wall_ns, solo_ns), work_ns,
                                                 (uint64_t)((double)work_ns * span_share)});
}

void md_closure_run(struct midden_heap *heap)
{
    struct md_trace *trace = &heap->trace;
    uint64_t threshold = heap->context.options.parallel_threshold, start_ns = md_clock_ns();
    heap->call_helpers_at = heap->workers[0].counts.objects + threshold;
    trace->work_ns = trace->polls = trace->narrowness = 0;
    work(heap, &heap->workers[0]);
    if (trace->parallel) {
        md_workers_close(&heap->helpers);
        trace->parallel = false;
    }
    if (trace->polls * MD_POLL_ENTRIES > threshold)
        note_shared(heap, md_clock_ns() - start_ns);
}

void md_trace_check(const struct midden_heap *heap)
{
    const struct md_word_set *sets[] = {&heap->trace.grey.slots, &heap->trace.grey.objects,
                                        &heap->trace.weak, &heap->trace.ephemerons};
    for (size_t i = 0; i < md_count_of(sets); i++) {
        md_word_set_check(sets[i]);
        md_assert(md_word_set_is_empty(sets[i]));
    }
    for (unsigned i = 0; i < heap->helpers.count; i++) {
        md_assert(heap->workers[i].list.top == heap->workers[i].list.bottom);
        md_assert(heap->stealing.ends[i].taken == heap->stealing.ends[i].given);
    }
    md_assert(!heap->trace.parallel && !heap->trace.watch);
    md_assert(heap->context.marking == heap->outer.is_set_aside);
}
