/* Immix allocation: small objects fill holes in address order, and those of more than a line
 * that miss the current hole go to an overflow region. Mutators and copying workers share it. */
#include "../bump.h"
#include "block.h"

#define PLENTIFUL_BYTES (16 * MD_BLOCK_BYTES)

/* Copies, and objects that were allocated black, are live without the trace marking their lines.
 * They lie end to end in the region, so their lines are marked here, as if they were one object. */
static void leave_region(struct md_allocator *allocator, struct md_region *region)
{
    const struct md_context *context = allocator->space->context;
    if (region->cursor > region->start &&
        (allocator->claimant == MD_FOR_COLLECTOR || md_allocates_black(context)))
        md_lines_mark(md_immix_of(allocator->space)->line_marks, region->start,
                      region->cursor - region->start, md_immix_of(allocator->space)->epoch,
                      md_immix_of(allocator->space)->exact_lines, false);
    md_region_reset(region, 0, 0);
}

static struct md_region *enter_hole(struct md_allocator *allocator, struct md_region *region,
                                    uintptr_t block, unsigned wanted_lines)
{
    unsigned first;
    md_bits *free_lines = md_immix_free_lines(md_immix_of(allocator->space), block);
    unsigned lines = md_lines_take_hole(free_lines, wanted_lines, &first);
    if (lines == 0)
        return NULL;
    leave_region(allocator, region);
    return md_region_reset(region, block + first * MD_LINE_BYTES, lines * MD_LINE_BYTES);
}

static struct md_region *enter_clean_block(struct md_allocator *allocator, struct md_region *region)
{
    uintptr_t block = md_allocator_take_block(allocator);
    if (!block)
        return NULL;
    leave_region(allocator, region);
    return md_region_reset(region, block, MD_BLOCK_BYTES);
}

static void reuse(struct md_immix_space *immix, uintptr_t block, unsigned lines_left)
{
    md_immix_offer(immix, block, lines_left);
    md_immix_block(immix, block)->state = MD_BLOCK_REUSED;
    md_block_set_add(&immix->space.touched, block);
}

/* Recyclable blocks that a mutator has taken and not yet entered. They follow `bump`. */
struct stock {
    uintptr_t next, count, blocks[md_count_of(((struct md_allocator *)0)->batch)];
};

static struct stock *stock_of(struct md_allocator *allocator)
{
    _Static_assert(sizeof allocator->bump + sizeof(struct stock) <= sizeof allocator->words,
                   "it fits an allocator");
    return (struct stock *)&allocator->words[sizeof allocator->bump / sizeof(uintptr_t)];
}

/* Holes that one thread keeps are lost to the others. So it takes one block at a time when few are
 * left, and so does a collector, whose copies would otherwise fail. */
static void restock(struct md_allocator *allocator, struct stock *stock)
{
    struct md_immix_space *immix = md_immix_of(allocator->space);
    bool is_plentiful = allocator->claimant == MD_FOR_MUTATOR &&
                        md_load(&immix->space.reusable_bytes) >= PLENTIFUL_BYTES;
    size_t wanted = is_plentiful ? md_allocator_batch_blocks_(allocator) : 1;
    stock->next = stock->count = 0;
    if (!md_defrag_may_take_holes(allocator))
        return;
    pthread_mutex_lock(&immix->space.lock);
    for (uintptr_t block; (block = md_block_set_take(&immix->recyclable));) {
        reuse(immix, stock->blocks[stock->count++] = block, 0);
        if (stock->count == wanted || !md_defrag_may_take_holes(allocator))
            break;
    }
    pthread_mutex_unlock(&immix->space.lock);
}

static uintptr_t take_recyclable(struct md_allocator *allocator)
{
    struct stock *stock = stock_of(allocator);
    if (stock->next == stock->count)
        restock(allocator, stock);
    if (stock->count == 0)
        return 0;
    allocator->taken_blocks++;
    return stock->blocks[stock->next++];
}

static void return_stock(struct md_allocator *allocator)
{
    struct md_immix_space *immix = md_immix_of(allocator->space);
    struct stock *stock = stock_of(allocator);
    if (stock->next < stock->count) {
        pthread_mutex_lock(&immix->space.lock);
        for (size_t i = stock->next; i < stock->count; i++) {
            const md_bits *free_lines = md_immix_free_lines(immix, stock->blocks[i]);
            md_immix_offer(immix, stock->blocks[i],
                           (unsigned)md_bits_count(free_lines, 0, MD_BLOCK_LINES));
        }
        memset(immix->hole_rovers, 0, sizeof immix->hole_rovers);
        pthread_mutex_unlock(&immix->space.lock);
    }
    *stock = (struct stock){0};
}

static struct md_region *refill_main(struct md_allocator *allocator)
{
    struct md_region *main = &allocator->bump.main;
    do {
        if (allocator->bump.block && enter_hole(allocator, main, allocator->bump.block, 1))
            return main;
    } while ((allocator->bump.block = take_recyclable(allocator)));
    return enter_clean_block(allocator, main);
}

/* With no clean block left, a hole that fits is better than a collection. The holes that are
 * passed over stay on offer. */
static struct md_region *enter_fitting_hole(struct md_allocator *allocator,
                                            struct md_region *region, size_t bytes)
{
    struct md_immix_space *immix = md_immix_of(allocator->space);
    unsigned lines = (unsigned)(md_round_up(bytes, MD_LINE_BYTES) / MD_LINE_BYTES);
    if (allocator->bump.block && enter_hole(allocator, region, allocator->bump.block, lines))
        return region;
    const struct stock *stock = stock_of(allocator);
    for (size_t i = stock->next; i < stock->count; i++)
        if (enter_hole(allocator, region, stock->blocks[i], lines))
            return region;
    if (!md_defrag_may_take_holes(allocator))
        return NULL;
    pthread_mutex_lock(&immix->space.lock);
    uintptr_t *rover = &immix->hole_rovers[lines], block;
    *rover = md_max(*rover, immix->recyclable.base);
    while ((block = md_block_set_next(&immix->recyclable, *rover)) &&
           !enter_hole(allocator, region, block, lines))
        *rover = block + MD_BLOCK_BYTES;
    if (block)
        reuse(immix, block,
              md_immix_block(immix, block)->available_lines -
                  md_region_room(region) / MD_LINE_BYTES);
    pthread_mutex_unlock(&immix->space.lock);
    return block ? region : NULL;
}

static struct md_region *refill(struct md_allocator *allocator, size_t bytes)
{
    struct md_region *overflow = &allocator->bump.overflow;
    if (bytes <= MD_LINE_BYTES && refill_main(allocator))
        return &allocator->bump.main;
    if (md_region_room(overflow) >= bytes || enter_clean_block(allocator, overflow))
        return overflow;
    return enter_fitting_hole(allocator, overflow, bytes);
}

void *md_immix_allocate(struct md_allocator *allocator, size_t bytes)
{
    return md_bump_allocate(allocator, bytes, refill);
}

void md_immix_retire(struct md_allocator *allocator)
{
    md_bump_close_buffer(allocator);
    leave_region(allocator, &allocator->bump.main);
    leave_region(allocator, &allocator->bump.overflow);
    allocator->bump.block = 0;
    return_stock(allocator);
}
