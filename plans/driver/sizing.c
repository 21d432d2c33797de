/* The rules for the heap's limit. Each gives the room to leave beyond what is in use. */
#include "heap.h"

/* Less room than this would bring the next collection at once. */
#define MIN_ROOM_BYTES MD_MIB

void md_sizer_start(struct midden_heap *heap)
{
    const struct midden_options *options = &heap->context.options;
    md_pool_set_limit(&heap->context.pool, heap->context.traits.collects ? options->heap_min_bytes
                                                                         : options->heap_max_bytes);
}

/* By Newton's method, which spares the library a dependency on libm. */
static double square_root(double value)
{
    double root = value + 1;
    for (int step = 0; step < 64; step++)
        root = (root + value / root) / 2;
    return root;
}

static void average_in(double *average, double sample)
{
    *average = *average > 0 ? (*average + sample) / 2 : sample;
}

/* With L live, allocation rate g, tracing speed s and room E, collection takes the share
 * L g / (s E) of the time. The best room is where one more byte saves just the share c. */
static double balanced_room_bytes(struct midden_heap *heap)
{
    struct md_sizer *sizer = &heap->sizer;
    const struct md_cycle *cycle = &heap->cycle;
    uint64_t now_ns = midden_heap_now_ns(heap);
    size_t allocated_bytes = md_load(&heap->allocated_bytes);
    average_in(&sizer->allocated_bytes,
               (double)md_less(allocated_bytes, sizer->last_allocated_bytes));
    average_in(&sizer->mutator_ns, (double)(cycle->start_ns - sizer->last_end_ns + 1));
    average_in(&sizer->traced_bytes, (double)(cycle->counts.bytes + 1));
    average_in(&sizer->collector_ns, (double)(now_ns - cycle->start_ns + 1));
    sizer->last_end_ns = now_ns;
    sizer->last_allocated_bytes = allocated_bytes;
    double rate = sizer->allocated_bytes / sizer->mutator_ns;
    double speed = sizer->traced_bytes / sizer->collector_ns;
    double c = heap->context.options.membalancer_c / 100 / (double)MD_MIB;
    return square_root((double)cycle->counts.bytes * rate / (speed * c));
}

void md_sizer_resize(struct midden_heap *heap)
{
    const struct midden_options *options = &heap->context.options;
    if (options->sizing == MD_SIZING_FIXED)
        return;
    double room = options->sizing == MD_SIZING_MEMBALANCER
                      ? balanced_room_bytes(heap)
                      : (options->heap_ratio - 1) * (double)heap->cycle.counts.bytes;
    size_t room_bytes =
        room < (double)options->heap_max_bytes ? (size_t)room : options->heap_max_bytes;
    /* Holes may not fit what comes next, so half of the room is always in clean blocks. */
    size_t clean_bytes = room_bytes / 2;
    if (heap->sizer.counts_holes)
        MD_FOR_EACH_SPACE (space, &heap->context)
            room_bytes = md_max(md_less(room_bytes, md_load(&space->reusable_bytes)), clean_bytes);
    struct md_pool_usage usage = md_pool_usage(&heap->context.pool);
    size_t limit_bytes =
        usage.used_bytes + usage.reserve_bytes + md_max(room_bytes, MIN_ROOM_BYTES);
    md_pool_set_limit(&heap->context.pool,
                      md_max(md_round_up(limit_bytes, MD_BLOCK_BYTES), options->heap_min_bytes));
}

bool md_sizer_grow(struct midden_heap *heap, size_t request_bytes)
{
    struct md_pool *pool = &heap->context.pool;
    size_t limit_bytes = md_pool_usage(pool).limit_bytes;
    if (limit_bytes == pool->max_bytes)
        return false;
    md_pool_set_limit(pool, limit_bytes + md_max(request_bytes, limit_bytes / 8 + MD_BLOCK_BYTES));
    return true;
}
