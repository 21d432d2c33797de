/* The block-keeping that every space does in the same way, and its dealings with the pool. */
#include "heap.h"

#include <string.h>

#define CLEARING_GRAIN_BLOCKS 512

static struct md_pool *pool_of(const struct md_space *space)
{
    return &md_heap_around(space->context)->pool;
}

void md_space_init(struct md_space *space, struct md_context *context, const char *name,
                   const struct md_policy *policy)
{
    *space =
        (struct md_space){.name = name, .policy = policy, .context = context, .marks_copies = true};
    struct md_space **link = &context->spaces;
    for (space->account.tag = MD_TAG_FIRST_OWNER; *link; link = &(*link)->next)
        space->account.tag++;
    if (space->account.tag > MD_TAG_OWNER_MASK)
        md_refuse(context, "plan %s has too many spaces", context->traits.name);
    *link = space;
    md_block_set_init(&space->blocks, md_space_metadata(space));
    md_block_set_init(&space->touched, md_space_metadata(space));
    md_block_set_init(&space->unswept, md_space_metadata(space));
    md_block_set_init(&space->freed, md_space_metadata(space));
    pthread_mutex_init(&space->lock, NULL);
}

void md_space_destroy(struct md_space *space)
{
    if (space->policy->destroy)
        space->policy->destroy(space);
    pthread_mutex_destroy(&space->lock);
}

static uintptr_t enrol(struct md_space *space, uintptr_t block)
{
    md_block_set_add(&space->blocks, block);
    md_block_set_add(&space->touched, block);
    return block;
}

uintptr_t md_space_take_block(struct md_space *space, enum md_claimant claimant)
{
    uintptr_t block;
    return md_pool_take_blocks(pool_of(space), &space->account, claimant, &block, 1)
               ? enrol(space, block)
               : 0;
}

/* A batch is at most a quarter of what the allocator has used, so a thread that falls idle keeps
 * little from the others. */
size_t md_allocator_batch_blocks_(const struct md_allocator *allocator)
{
    const struct midden_heap *heap = md_heap_around(allocator->space->context);
    bool has_rivals = allocator->claimant == MD_FOR_COLLECTOR ? heap->trace.parallel
                                                              : md_load(&heap->attachments) > 1;
    return has_rivals ? md_min(allocator->taken_blocks / 4 + 1, md_count_of(allocator->batch)) : 1;
}

static bool would_spend_headroom(const struct md_context *context)
{
    const struct md_collection *collection = &context->collection;
    return collection->headroom_bytes && !collection->rejuvenates && collection->copy_to &&
           md_load(&collection->copy_to->reusable_bytes) + md_heap_unused_bytes(context) <=
               collection->headroom_bytes;
}

uintptr_t md_allocator_take_block(struct md_allocator *allocator)
{
    struct md_space *space = allocator->space;
    if (allocator->claimant == MD_FOR_COLLECTOR && would_spend_headroom(space->context))
        return 0;
    if (allocator->batch_count == 0)
        allocator->batch_count =
            md_pool_take_blocks(pool_of(space), &space->account, allocator->claimant,
                                allocator->batch, md_allocator_batch_blocks_(allocator));
    if (allocator->batch_count == 0)
        return 0;
    uintptr_t block = allocator->batch[0];
    memmove(allocator->batch, allocator->batch + 1, --allocator->batch_count * sizeof block);
    allocator->taken_blocks++;
    return enrol(space, block);
}

void md_allocator_retire(struct md_allocator *allocator)
{
    struct md_space *space = allocator->space;
    if (space && space->policy->retire)
        space->policy->retire(allocator);
    while (space && allocator->batch_count > 0)
        md_pool_give(pool_of(space), &space->account, allocator->batch[--allocator->batch_count],
                     MD_BLOCK_BYTES, false);
    allocator->taken_blocks = 0;
}

void md_space_give_block(struct md_space *space, uintptr_t block)
{
    md_assert(block % MD_BLOCK_BYTES == 0 && md_block_set_contains(&space->blocks, block));
    md_block_set_remove(&space->blocks, block);
    if (md_load(&md_heap_around(space->context)->sweeps_in_pause))
        md_block_set_add(&space->freed, block);
    else
        md_pool_give(pool_of(space), &space->account, block, MD_BLOCK_BYTES, false);
}

uintptr_t md_space_take_pages(struct md_space *space, size_t bytes)
{
    bool zeroed;
    md_assert(bytes > 0 && bytes % MD_PAGE_BYTES == 0);
    return md_pool_take_pages(pool_of(space), &space->account, bytes, &zeroed);
}

void md_space_give_pages(struct md_space *space, uintptr_t start, size_t bytes)
{
    md_assert((start | bytes) % MD_PAGE_BYTES == 0);
    md_assert(md_block_tag(md_space_metadata(space), start) == MD_TAG_PAGES);
    md_pool_give(pool_of(space), &space->account, start, bytes, false);
}

void md_space_withhold_pages(struct md_space *space, uintptr_t start, size_t bytes)
{
    md_pool_give(pool_of(space), &space->account, start, bytes, true);
}

bool md_space_take_pages_at(struct md_space *space, uintptr_t start, size_t bytes)
{
    bool zeroed;
    if (!md_pool_take_pages_at(pool_of(space), &space->account, start, bytes, &zeroed))
        return false;
    md_space_unpoison(space, start, bytes);
    if (!zeroed)
        memset((void *)start, 0, bytes);
    return true;
}

void md_space_poison(const struct md_space *space, uintptr_t start, size_t bytes)
{
    if (space->context->poisons)
        md_pool_poison(pool_of(space), start, bytes);
}

void md_space_unpoison(const struct md_space *space, uintptr_t start, size_t bytes)
{
    if (space->context->poisons)
        md_asan_unpoison(start, bytes);
}

static void clear_marks(void *data, size_t first, size_t end, unsigned worker)
{
    const struct md_space *space = data;
    (void)worker;
    while ((first = md_bits_find(space->blocks.bits, first, end, true)) < end) {
        size_t stop = md_bits_find(space->blocks.bits, first, end, false);
        memset(md_metadata_of(md_space_metadata(space), MD_TABLE_MARKS,
                              space->blocks.base + first * MD_BLOCK_BYTES),
               0, (stop - first) * MD_BIT_TABLE_BYTES);
        first = stop;
    }
}

void md_space_prepare(struct md_space *space, const struct md_collection *collection)
{
    if (!md_keeps_marks(collection))
        md_share_range(space->context, space->blocks.end, CLEARING_GRAIN_BLOCKS, clear_marks,
                       space);
}

void md_space_release(struct md_space *space, const struct md_collection *collection)
{
    md_block_set_copy(&space->unswept,
                      md_keeps_marks(collection) ? &space->touched : &space->blocks);
    md_block_set_clear(&space->touched);
}

void md_allocator_hand_out(struct md_allocator *allocator, uintptr_t start, size_t bytes)
{
    md_assert((start | bytes) % MD_WORD_BYTES == 0);
    allocator->handed_bytes += bytes;
    md_space_unpoison(allocator->space, start, bytes);
    /* The SATB barrier reads a slot before its first store, and must not find a stale reference. */
    if (allocator->claimant == MD_FOR_MUTATOR &&
        (!allocator->loan_bytes || allocator->space->context->marking))
        memset((void *)start, 0, bytes);
}

void *md_allocator_take_pages(struct md_allocator *allocator, size_t bytes)
{
    struct md_space *space = allocator->space;
    bool zeroed;
    uintptr_t start = md_pool_take_pages(pool_of(space), &space->account,
                                         md_round_up(bytes, MD_PAGE_BYTES), &zeroed);
    if (start) {
        md_space_unpoison(space, start, bytes);
        allocator->handed_bytes += bytes;
        allocator->unzeroed = !zeroed;
    }
    return (void *)start;
}

static void check(struct md_space *space)
{
    size_t owned_bytes = 0;
    MD_FOR_EACH_BLOCK (block, &space->blocks) {
        unsigned owner = md_block_tag(md_space_metadata(space), block) & MD_TAG_OWNER_MASK;
        /* A block that the space had pages in may have been freed since, and taken by another. */
        owned_bytes += owner == space->account.tag ? MD_BLOCK_BYTES : 0;
    }
    md_assert(owned_bytes <= md_space_held_bytes(space));
    md_assert(space->reusable_bytes <= md_space_held_bytes(space));
    md_assert(md_block_set_count(&space->unswept) + md_block_set_count(&space->freed) == 0);
    if (space->policy->check)
        space->policy->check(space);
}

void md_spaces_check(struct midden_heap *heap)
{
    size_t held_bytes = 0;
    MD_FOR_EACH_SPACE (space, &heap->context) {
        check(space);
        held_bytes += md_space_held_bytes(space);
    }
    md_assert(held_bytes == heap->pool.used_bytes);
}
