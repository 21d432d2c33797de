/* What the Immix space does at the start and the end of a collection. */
#include "block.h"
#include "defrag.h"
#include "figures.h"

#include <string.h>

/* A concurrent sweep may have offered blocks that the rovers had already passed. */
static void rewind_rovers(struct md_space *space)
{
    struct md_immix_space *immix = md_immix_of(space);
    pthread_mutex_lock(&space->lock);
    memset(immix->hole_rovers, 0, sizeof immix->hole_rovers);
    md_store(&immix->recyclable.rover, 0);
    pthread_mutex_unlock(&space->lock);
}

static const struct md_policy policy = {
    .allocate = md_immix_allocate,
    .retire = md_immix_retire,
    .sweep = md_immix_sweep,
    .finish_sweep = rewind_rovers,
    .report = md_immix_report,
    .describe = md_immix_describe,
};

void md_immix_init(struct md_immix_space *immix, struct md_context *context)
{
    struct md_metadata *metadata = &context->pool.metadata;
    md_space_init(&immix->space, context, "immix", &policy);
    md_metadata_need(metadata, MD_TABLE_DESCRIPTORS);
    md_metadata_need(metadata, MD_TABLE_LINE_MARKS);
    md_metadata_need(metadata, MD_TABLE_FREE_LINES);
    md_block_set_init(&immix->recyclable, metadata);
    immix->space.marks_copies = true;
    immix->epoch = (uint8_t)context->options.test_epoch;
}

size_t md_immix_reserve_bytes(const struct md_immix_space *immix)
{
    const struct md_context *context = immix->space.context;
    if (!context->traits.moves)
        return 0;
    double bytes =
        (double)md_load(&context->pool.limit_bytes) * context->options.headroom_percent / 100;
    return md_round_up((size_t)bytes, MD_BLOCK_BYTES);
}

/* A mark from a whole round of epochs ago would pass for a new one, so the wrap erases them. */
static void advance_epoch(struct md_immix_space *immix)
{
    if (immix->epoch++ < MD_LAST_EPOCH)
        return;
    immix->epoch = MD_FIRST_EPOCH;
    MD_FOR_EACH_BLOCK (block, &immix->space.blocks)
        memset(md_metadata_of(md_space_metadata(&immix->space), MD_TABLE_LINE_MARKS, block), 0,
               MD_BLOCK_LINES);
}

void md_immix_prepare(struct md_immix_space *immix, struct md_collection *collection)
{
    if (collection->kind == MD_FULL && immix->space.context->traits.moves &&
        md_defrag_choose_sources(immix, collection)) {
        collection->defragments = true;
        collection->copy_to = &immix->space;
    }
    if (collection->kind != MD_YOUNG)
        advance_epoch(immix);
    collection->line_epoch = immix->epoch;
    md_space_prepare(&immix->space, collection);
}

void md_immix_evacuate_young(struct md_immix_space *immix, struct md_collection *collection)
{
    collection->copy_to = &immix->space;
    MD_FOR_EACH_BLOCK (block, &immix->space.touched)
        if (md_immix_block(immix, block)->state == MD_BLOCK_UNSWEPT)
            md_immix_condemn(immix, block);
}

void md_immix_release(struct md_immix_space *immix, const struct md_collection *collection)
{
    md_space_release(&immix->space, collection);
    MD_FOR_EACH_BLOCK (block, &immix->space.unswept)
        md_immix_offer(immix, block, 0);
}
