/* Sweeps Immix blocks, and keeps the list of those that can be recycled. */
#include "block.h"

_Static_assert(sizeof(struct md_immix_block) <= MD_DESCRIPTOR_BYTES, "it fits its table");

void md_immix_offer(struct md_immix_space *immix, uintptr_t block, unsigned lines)
{
    struct md_immix_block *descriptor = md_immix_block(immix, block);
    if (lines == descriptor->available_lines)
        return;
    md_add(&immix->space.reusable_bytes,
           ((size_t)lines - descriptor->available_lines) * MD_LINE_BYTES);
    descriptor->available_lines = (uint16_t)lines;
    if (lines > 0)
        md_block_set_add(&immix->recyclable, block);
    else
        md_block_set_remove(&immix->recyclable, block);
}

void md_immix_condemn(struct md_space *space, uintptr_t block)
{
    md_immix_offer(md_immix_of(space), block, 0);
    md_block_set_tag(md_space_metadata(space), block, space->account.tag | MD_TAG_MOVING);
}

/* Line marks hide the free space between small survivors, so live bytes are sampled from the object
 * marks. That is impossible after a concurrent sweep, which clears them, and too slow for an
 * initial mark. An emergency follows a stop-the-world trace, and is measured exactly. */
bool md_immix_survey(struct md_space *space, uintptr_t block, struct md_defrag_survey *survey)
{
    const struct md_context *context = space->context;
    const struct md_immix_block *swept = md_immix_block(md_immix_of(space), block);
    if (swept->state == MD_BLOCK_UNSWEPT)
        return false;
    size_t live_bytes = MD_BLOCK_BYTES - swept->free_lines * MD_LINE_BYTES;
    survey->is_sampled = !context->collection.emergency && !context->collection.traces_old_only &&
                         (context->traits.generational || !context->traits.concurrent ||
                          md_block_set_contains(&md_immix_of(space)->marked, block));
    if (context->collection.emergency)
        live_bytes = md_block_marked_bytes(space, block);
    else if (survey->is_sampled)
        live_bytes = md_min(live_bytes, md_block_estimate_marked_bytes(space, block));
    survey->shown = (struct midden_defrag_block){.marked_lines = swept->marked_lines,
                                                 .spills = swept->spills,
                                                 .holes = swept->holes,
                                                 .available_lines = swept->available_lines,
                                                 .live_bytes = live_bytes};
    survey->filled_lines = swept->free_lines - swept->available_lines;
    return true;
}

/* To clear all the marks would make the next initial mark grow with the heap, so a concurrent sweep
 * does it. After a full collection they are still needed, should an emergency follow. */
static void settle_marks(struct md_immix_space *immix, uintptr_t block)
{
    if (immix->space.context->collection.kind == MD_CONCURRENT)
        md_immix_clear_marks(immix, block);
    else
        md_block_set_add(&immix->marked, block);
}

/* The block is not on the recyclable list, so no allocator can take it, and this thread needs no
 * lock until it offers the block again. */
void md_immix_sweep(struct md_space *space, uintptr_t block)
{
    struct md_immix_space *immix = md_immix_of(space);
    const struct md_metadata *metadata = md_space_metadata(space);
    if (space->context->collection.traces_old_only)
        md_immix_reline(immix, block);
    struct md_line_counts counts =
        md_lines_sweep(md_immix_line_marks(immix, block), immix->epoch,
                       md_immix_of(space)->exact_lines, md_immix_free_lines(immix, block));
    bool is_withheld = md_block_set_contains(&immix->withheld, block);
    if (counts.marked == 0) {
        if (is_withheld)
            md_block_set_remove(&immix->withheld, block);
        md_space_give_block(space, block);
        return;
    }
    md_block_set_tag(metadata, block, space->account.tag);
    md_block_forget_dead(space, block);
    if (space->context->traits.concurrent && !space->context->traits.generational)
        settle_marks(immix, block);
    *md_immix_block(immix, block) = (struct md_immix_block){
        .state = md_immix_is_recyclable(counts.free) ? MD_BLOCK_RECYCLABLE : MD_BLOCK_UNAVAILABLE,
        .marked_lines = (uint16_t)counts.marked,
        .spills = (uint16_t)counts.spills,
        .holes = (uint16_t)counts.holes,
        .free_lines = (uint16_t)counts.free,
    };
    if (md_immix_is_recyclable(counts.free) && !is_withheld) {
        pthread_mutex_lock(&space->lock);
        md_immix_offer(immix, block, counts.free);
        pthread_mutex_unlock(&space->lock);
    }
}

void md_immix_check(struct md_space *space)
{
    struct md_immix_space *immix = md_immix_of(space);
    size_t offered_lines = 0;
    MD_FOR_EACH_BLOCK (block, &space->blocks) {
        unsigned lines = md_immix_block(immix, block)->available_lines;
        md_assert(md_block_tag(md_space_metadata(space), block) == space->account.tag);
        md_assert(md_block_set_contains(&immix->recyclable, block) == (lines > 0));
        md_assert(lines <= md_bits_count(md_immix_free_lines(immix, block), 0, MD_BLOCK_LINES));
        offered_lines += lines;
    }
    md_assert(offered_lines * MD_LINE_BYTES == space->reusable_bytes);
}
