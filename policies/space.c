/* The block-keeping that every space does in the same way. */
#include "space.h"

#include <string.h>

#define SAMPLES 4

void md_space_init(struct md_space *space, struct md_context *context, const char *name,
                   const struct md_policy *policy)
{
    *space = (struct md_space){.name = name, .policy = policy, .context = context};
    struct md_space **link = &context->spaces;
    for (space->account.tag = MD_TAG_FIRST_OWNER; *link; link = &(*link)->next)
        space->account.tag++;
    md_require(space->account.tag <= MD_TAG_OWNER_MASK, "too many spaces");
    *link = space;
    md_block_set_init(&space->blocks, md_space_metadata(space));
    md_block_set_init(&space->touched, md_space_metadata(space));
    md_block_set_init(&space->unswept, md_space_metadata(space));
    pthread_mutex_init(&space->lock, NULL);
}

void md_space_destroy(struct md_space *space)
{
    if (space->policy->destroy)
        space->policy->destroy(space);
    pthread_mutex_destroy(&space->lock);
}

uintptr_t md_space_take_block(struct md_space *space, enum md_claimant claimant)
{
    uintptr_t block = md_pool_take_block(&space->context->pool, &space->account, claimant);
    if (block) {
        md_block_set_add(&space->blocks, block);
        md_block_set_add(&space->touched, block);
    }
    return block;
}

void md_space_give_block(struct md_space *space, uintptr_t block)
{
    md_block_set_remove(&space->blocks, block);
    md_pool_give(&space->context->pool, &space->account, block, MD_BLOCK_BYTES);
}

static md_bits *block_bits(const struct md_space *space, enum md_table table, uintptr_t block)
{
    return md_metadata_of(md_space_metadata(space), table, block);
}

void md_space_prepare(struct md_space *space, const struct md_collection *collection)
{
    if (collection->kind != MD_YOUNG)
        MD_FOR_EACH_BLOCK (block, &space->blocks)
            memset(block_bits(space, MD_TABLE_MARKS, block), 0, MD_BIT_TABLE_BYTES);
}

void md_space_release(struct md_space *space, const struct md_collection *collection)
{
    md_block_set_copy(&space->unswept,
                      collection->kind == MD_YOUNG ? &space->touched : &space->blocks);
    md_block_set_clear(&space->touched);
}

size_t md_block_mark_count(const struct md_space *space, uintptr_t block)
{
    const md_bits *marks = block_bits(space, MD_TABLE_MARKS, block);
    uint64_t any = 0;
    for (size_t i = 0; i < MD_BLOCK_WORDS / 64; i++)
        any |= marks[i];
    return any ? md_bits_count(marks, 0, MD_BLOCK_WORDS) : 0;
}

size_t md_block_marked_bytes(const struct md_space *space, uintptr_t block)
{
    size_t bytes = 0;
    MD_FOR_EACH_BIT (object, md_space_table(space, MD_TABLE_MARKS), block, block + MD_BLOCK_BYTES)
        bytes += space->context->traits.object_bytes((md_ref)object);
    return bytes;
}

size_t md_block_estimate_marked_bytes(const struct md_space *space, uintptr_t block)
{
    size_t count = md_block_mark_count(space, block), samples = 0, bytes = 0;
    if (count <= SAMPLES)
        return md_block_marked_bytes(space, block);
    for (uintptr_t from = block, end = block + MD_BLOCK_BYTES; from < end; samples++) {
        uintptr_t object = md_table_find(md_space_table(space, MD_TABLE_MARKS), from, end, true);
        if (object == end)
            break;
        bytes += space->context->traits.object_bytes((md_ref)object);
        from = md_round_up(object + 1, MD_BLOCK_BYTES / SAMPLES);
    }
    return bytes * count / md_max(samples, 1);
}

/* Atomic, as a mutator may be pinning a live neighbour. */
static void keep_marked(const struct md_space *space, enum md_table table, uintptr_t block)
{
    if (!md_metadata_is_used(md_space_metadata(space), table))
        return;
    const md_bits *marks = block_bits(space, MD_TABLE_MARKS, block);
    md_bits *bits = block_bits(space, table, block);
    for (size_t i = 0; i < MD_BLOCK_WORDS / 64; i++)
        if (md_load(&bits[i]) & ~marks[i])
            __atomic_fetch_and(&bits[i], marks[i], __ATOMIC_RELAXED);
}

/* Four granules at a time: the multiplication takes bit 2i of their marks to bit 8i + 7. */
static void keep_marked_shapes(const struct md_space *space, uintptr_t block)
{
    typedef uint32_t __attribute__((may_alias)) four_shapes;
    const uint32_t starts = UINT32_C(0x01010101) * MD_SHAPE_START;
    const uint8_t *marks = (const uint8_t *)block_bits(space, MD_TABLE_MARKS, block);
    four_shapes *shapes = md_metadata_of(md_space_metadata(space), MD_TABLE_SHAPES, block);
    for (size_t i = 0; i < MD_BIT_TABLE_BYTES; i++)
        shapes[i] &= ~starts | (marks[i] & 0x11U) * 0x80080U | (marks[i] & 0x44U) * 0x2002000U;
}

static void poison_unmarked(const struct md_space *space, uintptr_t block)
{
    uintptr_t dead = block, end = block + MD_BLOCK_BYTES;
    MD_FOR_EACH_BIT (object, md_space_table(space, MD_TABLE_MARKS), block, end) {
        md_pool_poison(&space->context->pool, dead, md_less(object, dead));
        dead = object + space->context->traits.object_bytes((md_ref)object);
    }
    md_pool_poison(&space->context->pool, dead, md_less(end, dead));
}

void md_block_forget_dead(const struct md_space *space, uintptr_t block)
{
    keep_marked(space, MD_TABLE_PINS, block);
    keep_marked(space, MD_TABLE_STARTS, block);
    if (md_metadata_is_used(md_space_metadata(space), MD_TABLE_SHAPES))
        keep_marked_shapes(space, block);
    if (space->context->pool.poisons)
        poison_unmarked(space, block);
}

void md_allocator_hand_out(struct md_allocator *allocator, uintptr_t start, size_t bytes)
{
    allocator->handed_bytes += bytes;
    if (allocator->space->context->pool.poisons)
        md_asan_unpoison(start, bytes);
    if (allocator->claimant == MD_FOR_MUTATOR)
        memset((void *)start, 0, bytes);
}
