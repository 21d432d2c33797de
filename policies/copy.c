/* Condemns and frees the blocks of a copy space. md_evacuate() does the copying. */
#include "copy.h"

static void settle_if_for_copies(struct md_allocator *allocator, uintptr_t block)
{
    if (allocator->claimant == MD_FOR_COLLECTOR)
        md_block_set_tag(md_space_metadata(allocator->space), block,
                         allocator->space->account.tag | MD_TAG_SETTLED);
}

static void sweep(struct md_space *space, uintptr_t block)
{
    if (!(md_block_tag(md_space_metadata(space), block) & MD_TAG_MOVING))
        return;
    if (md_block_mark_count(space, block) == 0) {
        md_space_give_block(space, block);
        return;
    }
    md_block_set_tag(md_space_metadata(space), block, space->account.tag);
    md_block_forget_dead(space, block);
}

static const struct md_policy policy = {
    .allocate = md_bump_space_allocate,
    .retire = md_bump_space_retire,
    .sweep = sweep,
};

void md_copy_space_init(struct md_copy_space *copy, struct md_context *context, const char *name)
{
    md_space_init(md_copy_space(copy), context, name, &policy);
    copy->bump.on_new_block = settle_if_for_copies;
    /* The barrier knows an old object by its mark. Otherwise the block's tag says enough. */
    md_copy_space(copy)->marks_copies = context->traits.generational;
}

void md_copy_space_prepare(struct md_copy_space *copy, const struct md_collection *collection)
{
    struct md_space *space = md_copy_space(copy);
    md_space_prepare(space, collection);
    copy->bump.spare_count = 0;
    const struct md_block_set *condemned =
        collection->kind == MD_YOUNG ? &space->touched : &space->blocks;
    MD_FOR_EACH_BLOCK (block, condemned)
        md_block_set_tag(md_space_metadata(space), block, space->account.tag | MD_TAG_MOVING);
}

void md_copy_space_release(struct md_copy_space *copy, const struct md_collection *collection)
{
    md_space_release(md_copy_space(copy), collection);
}
