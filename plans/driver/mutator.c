/* A mutator's life: attaching, safepoints, blocking regions, and the slow paths of barriers. */
#include "heap.h"
#include "threads/threads.h"

#include <stdlib.h>
#include <string.h>

#define AT(field, offset)                                                                          \
    _Static_assert(offsetof(struct midden_mutator, field) == (offset), #offset)
AT(cursor, MIDDEN_OFFSET_CURSOR);
AT(limit, MIDDEN_OFFSET_LIMIT);
AT(marks, MIDDEN_OFFSET_MARKS);
AT(logged, MIDDEN_OFFSET_LOGGED);
AT(starts, MIDDEN_OFFSET_STARTS);
AT(frames, MIDDEN_OFFSET_FRAMES);
AT(stop, MIDDEN_OFFSET_STOP);
AT(marking, MIDDEN_OFFSET_MARKING);
AT(hooks, MIDDEN_OFFSET_HOOKS);
AT(free_cells, MIDDEN_OFFSET_FREE_CELLS);

/* A fast path takes memory a window at a time, which is too coarse for a short stress interval,
 * and would hide an overrun or a stale pointer from AddressSanitizer. */
static bool may_use_fast_path(const struct midden_heap *heap)
{
    size_t stress_bytes = heap->context.options.stress_bytes;
    return !md_asan_present() && (stress_bytes == 0 || stress_bytes >= 32 * MD_WINDOW_BYTES);
}

struct midden_mutator *midden_mutator_attach(struct midden_heap *heap, midden_roots_fn roots,
                                             void *data)
{
    struct md_mutator *mutator = calloc(1, sizeof *mutator);
    if (!mutator)
        return NULL;
    struct midden_mutator *fast = &mutator->fast_path;
    if (heap->context.traits.conservative && !(mutator->thread.stack_base = md_stack_base())) {
        free(mutator);
        return NULL;
    }
    fast->marks = md_heap_table(heap, MD_TABLE_MARKS);
    fast->logged = md_heap_table(heap, MD_TABLE_LOGGED);
    fast->starts = md_heap_table(heap, MD_TABLE_STARTS);
    mutator->heap = heap;
    mutator->roots = roots;
    mutator->roots_data = data;
    mutator->allocators[MD_DEFAULT].fast_path = may_use_fast_path(heap) ? fast : NULL;
    mutator->thread.stop = &fast->stop;
    md_world_attach(&heap->world, &mutator->thread);
    /* Only now can no pause change these. */
    for (int kind = 0; kind < MD_ALLOCATOR_KINDS; kind++)
        mutator->allocators[kind].space = heap->spaces[kind];
    fast->marking = heap->context.marking;
    if (md_threads_attach(mutator))
        return fast;
    midden_mutator_detach(fast);
    return NULL;
}

void md_mutator_report(struct md_mutator *mutator, size_t least_bytes)
{
    size_t bytes = 0;
    for (int kind = 0; kind < MD_ALLOCATOR_KINDS; kind++)
        bytes += mutator->allocators[kind].handed_bytes;
    if (bytes - mutator->reported_bytes >= least_bytes) {
        md_add(&mutator->heap->allocated_bytes, bytes - mutator->reported_bytes);
        mutator->reported_bytes = bytes;
    }
}

static void log_remembered(struct md_mutator *mutator)
{
    struct md_word_set *logged = &mutator->heap->logged;
    for (size_t i = 0; i < mutator->remembered_count; i++)
        if (!md_word_set_contains(logged, mutator->remembered[i]))
            md_word_set_add(logged, mutator->remembered[i]);
    mutator->remembered_count = 0;
}

void md_mutator_retire(struct md_mutator *mutator)
{
    log_remembered(mutator);
    for (int kind = 0; kind < MD_ALLOCATOR_KINDS; kind++) {
        struct md_allocator *allocator = &mutator->allocators[kind];
        if (allocator->space->policy->retire)
            allocator->space->policy->retire(allocator);
    }
    md_mutator_report(mutator, 0);
}

void md_mutator_abandon(struct md_mutator *mutator)
{
    md_mutator_retire(mutator);
    while (mutator->disablings > 0)
        midden_collection_enable(&mutator->fast_path);
}

void midden_mutator_detach(struct midden_mutator *mutator)
{
    struct md_mutator *self = md_mutator_of(mutator);
    md_threads_detach(self);
    md_mutator_abandon(self);
    md_snapshot_flush(self->heap, &self->snapshot);
    md_world_detach(&self->heap->world, &self->thread);
    free(self);
}

struct midden_heap *midden_mutator_heap(const struct midden_mutator *mutator)
{
    return md_heap_of(mutator);
}

void midden_blocking_(struct midden_mutator *mutator, bool blocked)
{
    (blocked ? md_world_block : md_world_unblock)(&md_heap_of(mutator)->world,
                                                  &md_mutator_of(mutator)->thread);
}

struct blocking_call {
    struct midden_mutator *mutator;
    void *(*call)(void *);
    void *data;
};

static void *call_blocked(void *data)
{
    struct blocking_call *blocking = data;
    midden_blocking_(blocking->mutator, true);
    void *result = blocking->call ? blocking->call(blocking->data) : NULL;
    midden_blocking_(blocking->mutator, false);
    return result;
}

void *midden_blocking_call(struct midden_mutator *mutator, void *(*call)(void *), void *data)
{
    struct blocking_call blocking = {mutator, call, data};
    return md_thread_with_stack(&md_mutator_of(mutator)->thread, call_blocked, &blocking);
}

void midden_safepoint_slow(struct midden_mutator *mutator)
{
    md_threads_pause(md_mutator_of(mutator), true);
    midden_blocking_call(mutator, NULL, NULL);
    md_threads_pause(md_mutator_of(mutator), false);
}

void midden_remember_slow(struct midden_mutator *mutator, const void *object_or_slot)
{
    struct md_mutator *self = md_mutator_of(mutator);
    self->remembered[self->remembered_count++] = object_or_slot;
    if (self->remembered_count == MD_REMEMBERED_UNITS)
        log_remembered(self);
}

static void copy_beside_marker(struct midden_mutator *mutator, midden_word *to,
                               const midden_word *from, size_t count)
{
    bool upwards = to <= from;
    for (size_t done = 0; done < count; done++) {
        size_t i = upwards ? done : count - 1 - done;
        /* The orders are those of midden_write(). */
        uintptr_t old = __atomic_load_n(&to[i], __ATOMIC_ACQUIRE);
        if (old)
            midden_snapshot_slow(mutator, old);
        /* The source may be weak, so this is a weak load. */
        uintptr_t value = __atomic_load_n(&from[i], __ATOMIC_ACQUIRE);
        if (value)
            midden_snapshot_slow(mutator, value);
        __atomic_store_n(&to[i], value, __ATOMIC_RELEASE);
    }
}

void midden_write_range_(struct midden_mutator *mutator, void *object, void *slots,
                         const void *values, size_t count)
{
    struct midden_heap *heap = md_heap_of(mutator);
    if (mutator->marking) {
        copy_beside_marker(mutator, slots, values, count);
        return;
    }
    memmove(slots, values, count * MD_WORD_BYTES);
    if (heap->context.traits.field_logging)
        md_word_set_add_range(&heap->logged, slots, count);
    else if (!md_word_set_contains(&heap->logged, object))
        md_word_set_add(&heap->logged, object);
}

void midden_pin_(struct midden_mutator *mutator, void *object, bool pinned)
{
    struct md_metadata *metadata = md_heap_metadata(md_heap_of(mutator));
    if (!md_heap_contains(metadata, (uintptr_t)object))
        return;
    md_metadata_use(metadata, MD_TABLE_PINS);
    if (pinned)
        md_table_set(metadata->origins[MD_TABLE_PINS], object);
    else
        md_table_clear(metadata->origins[MD_TABLE_PINS], object);
}
