/* Settles weak slots and ephemerons. */
#include "closure.h"

struct waiter {
    md_slot key_slot;
    size_t previous; /* that waits for the same key, counted from 1; or 0 */
};

/* Updates the slots whose objects live. It clears the others, with the `width` - 1 that follow. */
static void settle(struct midden_heap *heap, struct md_batch *batch, size_t width)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->objects[i] && !(batch->objects[i] = md_survivor(heap, batch->objects[i])))
            for (size_t j = 0; j < width; j++)
                batch->slots[i][j] = heap->ops.cleared_value;
    md_batch_store(heap, batch);
}

void md_weak_sweep(struct midden_heap *heap)
{
    struct md_batch batch;
    while (md_batch_take(heap, &batch, &heap->trace.weak))
        settle(heap, &batch, 1);
}

static void follow_value(struct md_trace *trace, md_slot key_slot)
{
    md_word_set_add(&trace->slots, key_slot + 1);
}

/* Any worker calls this. The table changes only between closures. */
static void wake(struct md_trace *trace, md_ref key)
{
    struct md_ephemerons *ephemerons =
        &md_container_of(trace, struct midden_heap, trace)->ephemerons;
    const struct waiter *waiters = ephemerons->waiting.items;
    const size_t *last = md_address_map_find(&ephemerons->by_key, key);
    for (size_t number = last ? *last : 0; number; number = waiters[number - 1].previous) {
        follow_value(trace, waiters[number - 1].key_slot);
        md_add(&ephemerons->visits, 1);
    }
}

static bool wait_for_key(struct md_ephemerons *ephemerons, md_slot key_slot, md_ref key)
{
    size_t *last = md_address_map_add(&ephemerons->by_key, key);
    if (!last)
        return false;
    struct waiter waiter = {key_slot, *last};
    if (!md_vector_push(&ephemerons->waiting, &waiter, sizeof waiter))
        return false;
    *last = ephemerons->waiting.count;
    return true;
}

static void examine(struct midden_heap *heap, struct md_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        md_ref key = batch->objects[i];
        if (!key || (batch->objects[i] = md_survivor(heap, key))) {
            follow_value(&heap->trace, batch->slots[i]);
        } else if (wait_for_key(&heap->ephemerons, batch->slots[i], key)) {
            heap->trace.watch = wake;
        } else {
            /* With no memory to wait in, it is strong this once. */
            md_word_set_add_range(&heap->trace.slots, batch->slots[i], 2);
        }
    }
    heap->ephemerons.visits += batch->count;
    md_batch_store(heap, batch);
}

void md_ephemerons_trace(struct midden_heap *heap)
{
    struct md_batch batch;
    while (!md_word_set_is_empty(&heap->trace.ephemerons)) {
        while (md_batch_take(heap, &batch, &heap->trace.ephemerons))
            examine(heap, &batch);
        md_closure_run(heap, heap->helpers.count);
    }
}

void md_ephemerons_sweep(struct midden_heap *heap)
{
    struct md_ephemerons *ephemerons = &heap->ephemerons;
    const struct waiter *waiters = ephemerons->waiting.items;
    struct md_batch batch;
    for (size_t done = 0; done < ephemerons->waiting.count; done += batch.count) {
        batch.count = md_min(ephemerons->waiting.count - done, MD_BATCH_SLOTS);
        for (size_t i = 0; i < batch.count; i++)
            batch.slots[i] = waiters[done + i].key_slot;
        md_batch_load(heap, &batch);
        settle(heap, &batch, 2);
    }
    ephemerons->visits += ephemerons->waiting.count;
    md_vector_free(&ephemerons->waiting);
    md_address_map_free(&ephemerons->by_key);
    heap->trace.watch = NULL;
}
