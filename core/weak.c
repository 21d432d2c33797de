/* Weak processing: clears or updates weak slots and ephemerons. */
#include "closure.h"
#include "jobs.h"

#include <stdlib.h>

/* An ephemeron whose key is unreached waits. Passing over the waiters again is cheap, and enough
 * for the usual short chain, but quadratic for a long one. Indexing them by key is linear, but
 * costs more than this many looks at each. So each ephemeron found adds so many looks to a budget,
 * and the index is built only when the budget runs out. */
#define LOOKS_PER_EPHEMERON 6

/* How many waiters ahead a key's fate is prefetched. */
#define LOOK_AHEAD 16

/* A piece of a job has so many waiters, or the listed slots of so many blocks. */
#define PIECE_WAITERS 4096
#define PIECE_BLOCKS 2

struct waiter {
    md_slot key_slot;
    md_ref key;
    size_t previous; /* once indexed: the waiter before it in its bucket, counted from 1; or 0 */
};

/* md_survivor() reads a mark, and for a condemned object its header. */
static void prefetch_fate(const struct midden_heap *heap, md_ref object)
{
    __builtin_prefetch(md_table_byte(md_heap_table(heap, MD_TABLE_MARKS), object));
    if (md_block_tag(&heap->context.metadata, (uintptr_t)object) & MD_TAG_MOVING)
        __builtin_prefetch(md_header_word(&heap->context, object));
}

static void prefetch_fates(const struct midden_heap *heap, const struct md_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->objects[i])
            prefetch_fate(heap, batch->objects[i]);
}

static void update(struct midden_heap *heap, struct md_batch *batch, unsigned worker)
{
    md_batch_store(heap, batch);
    if (heap->ops.updated)
        heap->ops.updated(&heap->workers[worker], batch->slots, batch->objects, batch->count);
}

static void clear(const struct midden_heap *heap, md_slot slot)
{
    enum midden_slot_kind kind = md_slot_kind(slot);
    md_bits_store(kind, md_slot_place(slot), kind == MIDDEN_VALUE ? heap->ops.cleared_value : 0);
}

/* Updates the slots whose objects live. It clears the others, with the `width` - 1 that follow. */
static void settle(struct midden_heap *heap, struct md_batch *batch, size_t width, unsigned worker)
{
    prefetch_fates(heap, batch);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->objects[i] &&
            !(batch->objects[i] = md_survivor(&heap->context, batch->objects[i])))
            for (size_t j = 0; j < width; j++)
                clear(heap, md_slot_after(batch->slots[i], j));
    update(heap, batch, worker);
}

static void share_set(struct midden_heap *heap, const struct md_word_set *set, md_job_fn job)
{
    if (!md_word_set_is_empty(set))
        md_job_run(heap, set->block_count / PIECE_BLOCKS, job, heap);
}

static void settle_weak_slots(void *data, unsigned worker)
{
    struct midden_heap *heap = data;
    struct md_batch batch;
    while (md_batch_take(heap, &batch, &heap->trace.weak))
        settle(heap, &batch, 1, worker);
}

void md_weak_sweep(struct midden_heap *heap)
{
    share_set(heap, &heap->trace.weak, settle_weak_slots);
}

/* The keys of one page have neighbouring buckets. Those of a chain often lie close together, and to
 * scatter them would cost a cache miss for each link. */
static size_t *bucket_of(const struct md_ephemerons *ephemerons, md_ref key)
{
    size_t index = md_mix((uintptr_t)key / MD_PAGE_BYTES) + (uintptr_t)key / (4 * MD_WORD_BYTES);
    return &ephemerons->buckets[index & (ephemerons->bucket_count - 1)];
}

/* Any worker calls this. The index changes only between closures. */
static void wake(struct md_worker *worker, md_ref key)
{
    struct md_ephemerons *ephemerons = &md_heap_of_worker(worker)->ephemerons;
    const struct waiter *waiters = ephemerons->waiting.items;
    for (size_t number = *bucket_of(ephemerons, key); number;
         number = waiters[number - 1].previous) {
        if (waiters[number - 1].key != key)
            continue;
        uintptr_t value_slot = (uintptr_t)md_slot_after(waiters[number - 1].key_slot, 1);
        md_worker_follow_slots(worker, &value_slot, 1);
        md_add(&ephemerons->visits, 1);
    }
}

/* If there is no memory to make an ephemeron wait, it is treated as strong for this collection. */
static void make_strong(struct midden_heap *heap, md_slot key_slot)
{
    md_grey_add_slots(&heap->trace.grey, key_slot, 2);
}

/* Queues for tracing the values of the ephemerons whose keys are live, and makes the rest wait. */
static void examine(struct midden_heap *heap, struct md_batch *batch, unsigned worker)
{
    struct md_ephemerons *ephemerons = &heap->ephemerons;
    md_ref awaited[MD_BATCH_SLOTS];
    size_t count = batch->count;
    prefetch_fates(heap, batch);
    for (size_t i = 0; i < count; i++) {
        md_ref key = batch->objects[i];
        bool is_live = !key || (batch->objects[i] = md_survivor(&heap->context, key));
        awaited[i] = is_live ? NULL : key;
        if (is_live)
            md_grey_add_slots(&heap->trace.grey, md_slot_after(batch->slots[i], 1), 1);
    }
    md_spin_lock(&ephemerons->lock);
    for (size_t i = 0; i < count; i++) {
        struct waiter waiter = {batch->slots[i], awaited[i], 0};
        if (waiter.key && !md_vector_push(&ephemerons->waiting, &waiter, sizeof waiter))
            make_strong(heap, waiter.key_slot);
    }
    ephemerons->visits += batch->count;
    ephemerons->looks_left += LOOKS_PER_EPHEMERON * batch->count;
    md_spin_unlock(&ephemerons->lock);
    update(heap, batch, worker);
}

static void examine_found(void *data, unsigned worker)
{
    struct midden_heap *heap = data;
    struct md_batch batch;
    while (md_batch_take(heap, &batch, &heap->trace.ephemerons))
        examine(heap, &batch, worker);
}

/* Fills a batch with the waiters from `first` on, short of `end`. */
static void load_waiters(struct midden_heap *heap, struct md_batch *batch, size_t first, size_t end)
{
    const struct waiter *waiters = heap->ephemerons.waiting.items;
    batch->count = md_min(end - first, MD_BATCH_SLOTS);
    for (size_t i = 0; i < batch->count; i++)
        batch->slots[i] = waiters[first + i].key_slot;
    md_batch_load(heap, batch);
}

/* Most keys that are waited for are dead, so a slot is touched only once its key is reached. */
static void wake_reached(void *data, size_t first, size_t end, unsigned worker)
{
    struct midden_heap *heap = data;
    struct waiter *waiters = heap->ephemerons.waiting.items;
    (void)worker;
    for (size_t i = first; i < end; i++) {
        if (i + LOOK_AHEAD < end)
            prefetch_fate(heap, waiters[i + LOOK_AHEAD].key);
        if (md_survivor(&heap->context, waiters[i].key)) {
            md_grey_add_slots(&heap->trace.grey, waiters[i].key_slot, 2);
            waiters[i].key = NULL;
        }
    }
}

static void examine_waiters(struct midden_heap *heap)
{
    struct md_ephemerons *ephemerons = &heap->ephemerons;
    struct waiter *waiters = ephemerons->waiting.items;
    size_t end = ephemerons->waiting.count, kept = 0;
    md_share_range(&heap->context, end, PIECE_WAITERS, wake_reached, heap);
    for (size_t i = 0; i < end; i++)
        if (waiters[i].key)
            waiters[kept++] = waiters[i];
    ephemerons->waiting.count = kept;
    ephemerons->visits += end;
}

/* Keeps at least one bucket for each waiter. Without the memory, the old ones go on serving. */
static void grow_index(struct md_ephemerons *ephemerons)
{
    if (ephemerons->waiting.count <= ephemerons->bucket_count)
        return;
    size_t count = (size_t)2 << md_highest_bit(ephemerons->waiting.count);
    size_t *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return;
    free(ephemerons->buckets);
    ephemerons->buckets = buckets;
    ephemerons->bucket_count = count;
    ephemerons->indexed_count = 0;
}

/* If there is no memory for an index, the passes go on. */
static void index_waiters(struct midden_heap *heap)
{
    struct md_ephemerons *ephemerons = &heap->ephemerons;
    struct waiter *waiters = ephemerons->waiting.items;
    grow_index(ephemerons);
    if (!ephemerons->buckets) {
        ephemerons->looks_left = ephemerons->waiting.count;
        return;
    }
    heap->trace.watch = wake;
    while (ephemerons->indexed_count < ephemerons->waiting.count) {
        struct waiter *waiter = &waiters[ephemerons->indexed_count++];
        size_t *last = bucket_of(ephemerons, waiter->key);
        waiter->previous = *last;
        *last = ephemerons->indexed_count;
    }
}

void md_ephemerons_trace(struct midden_heap *heap)
{
    struct md_ephemerons *ephemerons = &heap->ephemerons;
    for (;;) {
        if (!heap->trace.watch) {
            ephemerons->looks_left -= ephemerons->waiting.count;
            examine_waiters(heap);
        }
        share_set(heap, &heap->trace.ephemerons, examine_found);
        if (heap->trace.watch || ephemerons->looks_left < ephemerons->waiting.count)
            index_waiters(heap);
        if (md_word_set_is_empty(&heap->trace.grey.slots))
            return;
        md_closure_run(heap);
    }
}

static void settle_waiters(void *data, size_t first, size_t end, unsigned worker)
{
    struct md_batch batch;
    for (; first < end; first += batch.count) {
        load_waiters(data, &batch, first, end);
        settle(data, &batch, 2, worker);
    }
}

void md_ephemerons_sweep(struct midden_heap *heap)
{
    struct md_ephemerons *ephemerons = &heap->ephemerons;
    md_share_range(&heap->context, ephemerons->waiting.count, PIECE_WAITERS, settle_waiters, heap);
    ephemerons->visits += ephemerons->waiting.count;
    ephemerons->bucket_count = ephemerons->indexed_count = ephemerons->looks_left = 0;
    md_vector_free(&ephemerons->waiting);
    free(ephemerons->buckets);
    ephemerons->buckets = NULL;
    heap->trace.watch = NULL;
}
