/* Allocation and explicit freeing. It is compiled for each plan, whose fast path it takes. */
#include "kinds.h"
#include "shapes.h"
#include "weak.h"

#include <midden/plan.h>

#include <errno.h>
#include <string.h>

#define IS_BUMP (MIDDEN_PLAN_ALLOCATOR == MIDDEN_ALLOCATOR_BUMP)
#define MAX_SMALL_BYTES ((size_t)MIDDEN_PLAN_MAX_SMALL_BYTES)
#define BATCH_BYTES (4 * MD_KIB)
#define STACK_CLEARING_PERIOD 256

_Static_assert(MAX_SMALL_BYTES / MD_GRANULE_BYTES < LG_FREED_LISTS, "each size has a list");

/* Whole granules, and at least one. */
MD_INLINE size_t padded(size_t bytes)
{
    return md_round_up(md_max(bytes + lg_shapes.extra_bytes, 1), MD_GRANULE_BYTES);
}

/* A zeroed small object from the mutator's stock, or NULL. */
MD_INLINE void *take(struct midden_mutator *fast, size_t bytes, unsigned kind)
{
    uintptr_t object;
    if (IS_BUMP) {
        object = fast->cursor;
        if (md_unlikely(object + bytes > fast->limit))
            return NULL;
        fast->cursor = object + bytes;
        if (!object)
            __builtin_unreachable();
    } else {
        void **list = &fast->free_cells[midden_size_class(bytes)];
        if (md_unlikely(!(object = (uintptr_t)*list)))
            return NULL;
        *list = (void *)*(midden_word *)object;
        *(midden_word *)object = 0;
    }
    __builtin_prefetch((void *)(object + MIDDEN_PREFETCH_BYTES), 1);
    lg_shape_write(lg_shape(object), kind, bytes / MD_GRANULE_BYTES);
    return (void *)object;
}

static void *take_freed(size_t bytes, unsigned kind)
{
    midden_word **list = &lg_self.freed->lists[bytes / MD_GRANULE_BYTES], *object = *list;
    if (!object)
        return NULL;
    *list = (midden_word *)*object;
    *object = 0;
    if (!lg_is_pointer_free(kind))
        memset(object, 0, bytes);
    lg_self.mutator->allocators[MD_DEFAULT].handed_bytes += bytes;
    lg_shape_write(lg_shape((uintptr_t)object), kind, bytes / MD_GRANULE_BYTES);
    return object;
}

static void *enrol(void *object, unsigned kind)
{
    if (object && lg_is_uncollectable(kind))
        md_block_set_add(&lg_shapes.with_uncollectable, (uintptr_t)object);
    return object;
}

static bool is_large(uintptr_t object)
{
    return md_block_tag(md_heap_metadata(lg_heap), object) == MD_TAG_PAGES;
}

/* A large object is scanned to the end of its last page, so that much must be zeroed. */
static void *obtain(size_t bytes, unsigned kind, size_t alignment_bytes)
{
    lg_enter();
    bytes = padded(md_min(bytes, SIZE_MAX / 4));
    if (bytes > (alignment_bytes ? MD_MARKSWEEP_MAX_BYTES : MAX_SMALL_BYTES))
        bytes = md_round_up(bytes, MD_PAGE_BYTES);
    lg_collect_apply_switches();
    uintptr_t object = (uintptr_t)midden_allocate_with(
        &lg_self.mutator->fast_path, bytes, lg_is_pointer_free(kind) ? MIDDEN_POINTER_FREE : 0,
        alignment_bytes);
    if (object)
        lg_shape_write(lg_shape(object), kind, is_large(object) ? 0 : bytes / MD_GRANULE_BYTES);
    void *volatile held = enrol((void *)object, kind);
    lg_collect_conclude();
    lg_leave();
    return held;
}

/* Finalizers may let go of enough memory, so they get a turn before it gives up. */
static void *obtain_or_warn(size_t bytes, unsigned kind, size_t alignment_bytes)
{
    int error = errno;
    void *object;
    if (++lg_self.slow_allocations % STACK_CLEARING_PERIOD == 0)
        lg_clear_stack();
    do
        object = obtain(bytes, kind, alignment_bytes);
    while (lg_finalizers_attend() && !object);
    if (!object) {
        lg_report_out_of_memory();
        lg_warn("GC Warning: out of memory for an object of %lu bytes\n", bytes);
    }
    errno = object ? error : ENOMEM;
    return object;
}

static void *out_of_memory(size_t bytes) { return GC_oom_fn ? GC_oom_fn(bytes) : NULL; }

static MD_NOINLINE void *allocate_slowly(size_t bytes, unsigned kind)
{
    void *object = NULL;
    lg_enter_fast_path();
    struct midden_mutator *fast = lg_self.fast;
    if (bytes < MAX_SMALL_BYTES && !(object = take_freed(padded(bytes), kind)))
        object = take(fast, padded(bytes), kind);
    object = lg_leave_fast_path(fast, enrol(object, kind));
    if (!object)
        object = obtain_or_warn(bytes, kind, 0);
    return object ? object : out_of_memory(bytes);
}

MD_INLINE void *allocate_small(size_t bytes, size_t granules, unsigned kind)
{
    lg_enter_fast_path();
    struct midden_mutator *fast = lg_self.fast;
    void *object = md_likely(!lg_self.freed->lists[granules])
                       ? take(fast, granules * MD_GRANULE_BYTES, kind)
                       : NULL;
    return md_likely(object) ? lg_leave_fast_path(fast, object) : allocate_slowly(bytes, kind);
}

/* For a collectable kind. Most objects have a shape of one byte, and a path to themselves, on which
 * the compiler drops every other test of the size. */
MD_INLINE void *allocate(size_t bytes, unsigned kind)
{
    if (md_unlikely(bytes >= MAX_SMALL_BYTES))
        return allocate_slowly(bytes, kind);
    size_t granules = (bytes + lg_shapes.extra_bytes + MD_GRANULE_BYTES - 1) / MD_GRANULE_BYTES;
    if (md_likely(granules - 1 < LG_SHORT_SHAPE_GRANULES))
        return allocate_small(bytes, granules, kind);
    return granules ? allocate_small(bytes, granules, kind) : allocate_slowly(bytes, kind);
}

LG_EXPORT void *GC_malloc(size_t bytes) { return allocate(bytes, LG_NORMAL); }
LG_EXPORT void *GC_malloc_atomic(size_t bytes) { return allocate(bytes, LG_POINTER_FREE); }

LG_EXPORT void *GC_generic_malloc(size_t bytes, int kind)
{
    if (kind != LG_NORMAL && kind != LG_POINTER_FREE)
        lg_kinds_check(__func__, kind);
    return lg_is_uncollectable((unsigned)kind) ? allocate_slowly(bytes, (unsigned)kind)
                                               : allocate(bytes, (unsigned)kind);
}

/* The promise to keep a pointer near the start is a hint, and these are the plain calls. */
LG_EXPORT void *GC_malloc_ignore_off_page(size_t bytes) { return allocate(bytes, LG_NORMAL); }

LG_EXPORT void *GC_malloc_atomic_ignore_off_page(size_t bytes)
{
    return allocate(bytes, LG_POINTER_FREE);
}

LG_EXPORT void *GC_memalign(size_t alignment_bytes, size_t bytes)
{
    if (alignment_bytes <= MD_GRANULE_BYTES)
        return GC_malloc(bytes);
    if (alignment_bytes > MIDDEN_MAX_ALIGNMENT_BYTES || (alignment_bytes & (alignment_bytes - 1))) {
        lg_warn("GC Warning: GC_memalign takes a power of two up to 4096, not %lu\n",
                alignment_bytes);
        return out_of_memory(bytes);
    }
    void *object = obtain_or_warn(bytes, LG_NORMAL, alignment_bytes);
    return object ? object : out_of_memory(bytes);
}

/* Chains what the mutator has in stock, up to a batch, in the order of their addresses. */
MD_INLINE void *take_batch(struct midden_mutator *fast, size_t bytes, unsigned kind)
{
    uintptr_t table = lg_shapes.table, first, object, next;
    size_t granules = bytes / MD_GRANULE_BYTES;
    first = next = IS_BUMP ? fast->cursor : (uintptr_t)fast->free_cells[midden_size_class(bytes)];
    uintptr_t limit = md_min(fast->limit, first + BATCH_BYTES);
    if (IS_BUMP ? first + bytes > limit : !first)
        return NULL;
    size_t taken_bytes = bytes;
    do {
        object = next;
        __builtin_prefetch((void *)(object + MIDDEN_PREFETCH_BYTES), 1);
        lg_shape_write((uint8_t *)(table + object / MD_GRANULE_BYTES), kind, granules);
        if (IS_BUMP)
            *(midden_word *)object = next = object + bytes;
        else
            next = *(midden_word *)object;
    } while (IS_BUMP ? next + bytes <= limit : next && (taken_bytes += bytes) <= BATCH_BYTES);
    *(midden_word *)object = 0;
    if (IS_BUMP)
        fast->cursor = next;
    else
        fast->free_cells[midden_size_class(bytes)] = (void *)next;
    return (void *)first;
}

/* Here the size is taken as it is, with no byte added. Nothing follows the links of a pointer-free
 * chain, so it is in `result`, for the program's own marking, before a collection can come. */
LG_EXPORT void GC_generic_malloc_many(size_t bytes, int kind, void **result)
{
    lg_kinds_check(__func__, kind);
    bytes = md_round_up(md_min(md_max(bytes, 1), SIZE_MAX / 4), MD_GRANULE_BYTES);
    bool is_batched =
        bytes <= md_min(BATCH_BYTES, MAX_SMALL_BYTES) && !lg_is_uncollectable((unsigned)kind);
    /* If the stock is empty, allocating one object refills it, and that one leads the chain. */
    for (void **head = NULL;;) {
        lg_enter_fast_path();
        struct midden_mutator *fast = lg_self.fast;
        void *chain = is_batched ? take_batch(fast, bytes, (unsigned)kind) : NULL;
        if (head) {
            *head = chain;
            chain = head;
        }
        *result = chain;
        if (lg_leave_fast_path(fast, chain) ||
            !(head = allocate_slowly(bytes - lg_shapes.extra_bytes, (unsigned)kind)))
            return;
    }
}

LG_EXPORT void *GC_malloc_many(size_t bytes)
{
    void *chain;
    lg_start();
    GC_generic_malloc_many(padded(md_min(bytes, SIZE_MAX / 4)), LG_NORMAL, &chain);
    return chain;
}

static MD_NOINLINE void free_slowly(uintptr_t object)
{
    lg_enter();
    if (is_large(object))
        md_large_free(&lg_heap->large, (md_ref)object);
    else
        *lg_shape(object) = 0;
    lg_leave();
}

/* A small object is dead from here on, and its memory is this thread's to use again. */
LG_EXPORT void GC_free(void *address)
{
    uintptr_t object = (uintptr_t)address;
    if (!lg_is_in_heap(object) || object % MD_GRANULE_BYTES ||
        !(*lg_shape(object) & MD_SHAPE_START)) {
        if (address)
            lg_fail("GC_free: %p is not the start of an object, or was freed before", address);
        return;
    }
    size_t bytes = lg_bytes_of(object);
    if (bytes > MAX_SMALL_BYTES || lg_self.freed != lg_self.own_freed || is_large(object)) {
        free_slowly(object);
        return;
    }
    lg_enter_fast_path();
    struct lg_freed *freed = lg_self.freed;
    *lg_shape(object) = 0;
    *(midden_word *)object = (uintptr_t)freed->lists[bytes / MD_GRANULE_BYTES];
    freed->lists[bytes / MD_GRANULE_BYTES] = address;
    freed->is_used = true;
    lg_leave_fast_path(lg_self.fast, NULL);
}
