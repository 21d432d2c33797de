/* Counts the objects that enter a space, and so can tell how many a collection has swept.
 * It wraps the space's policy, which leaves allocation as it was when no census is wanted. */
#include "census.h"

static bool counts_objects(const struct md_context *context)
{
    return context->options.census == MD_CENSUS_OBJECTS;
}

static void *allocate_singly(struct md_allocator *allocator, size_t bytes)
{
    struct midden_mutator *fast_path = allocator->fast_path;
    allocator->fast_path = NULL;
    void *object = allocator->space->tally.allocate(allocator, bytes);
    allocator->fast_path = fast_path;
    return object;
}

/* Allocators are retired when marking starts, so none has a window open. */
static void *allocate_for_map(struct md_allocator *allocator, size_t bytes)
{
    return allocator->space->context->marking ? allocate_singly(allocator, bytes)
                                              : allocator->space->tally.allocate(allocator, bytes);
}

static void *allocate_and_count(struct md_allocator *allocator, size_t bytes)
{
    struct md_space *space = allocator->space;
    void *object = allocate_singly(allocator, bytes);
    if (!object)
        return NULL;
    md_add(&space->tally.objects, 1);
    if (allocator->claimant == MD_FOR_COLLECTOR) {
        md_add(&space->tally.copies, 1);
        md_add(&space->tally.copied_bytes, bytes);
    }
    if (space->context->traits.moves && !space->context->traits.conservative)
        md_table_set(md_space_table(space, MD_TABLE_STARTS), object);
    return object;
}

void md_census_install(struct md_space *space)
{
    bool counts = counts_objects(space->context);
    space->tally.allocate = space->policy->allocate;
    space->tally.policy = *space->policy;
    space->tally.policy.allocate = counts ? allocate_and_count : allocate_for_map;
    space->policy = &space->tally.policy;
    /* Only its start tells an object that has moved out from one that has died. */
    if (counts && space->context->traits.moves)
        md_metadata_need(md_space_metadata(space), MD_TABLE_STARTS);
}

void md_census_keep(const struct md_space *space, md_ref object, struct midden_space_record *shown)
{
    shown->kept_objects++;
    shown->kept_bytes += space->context->traits.object_bytes(object);
}

static size_t count_forwarded(const struct md_space *space, uintptr_t block)
{
    const struct md_traits *traits = &space->context->traits;
    size_t count = 0;
    MD_FOR_EACH_BIT (object, md_space_table(space, MD_TABLE_STARTS), block, block + MD_BLOCK_BYTES)
        count += *(midden_word *)(object + traits->header_offset_bytes) % MD_WORD_BYTES ==
                 traits->forwarded_tag;
    return count;
}

/* False unless all that the space holds is whole blocks of its own. */
static bool count_by_blocks(const struct md_space *space, struct midden_space_record *shown)
{
    size_t bytes = 0;
    MD_FOR_EACH_BLOCK (block, &space->blocks) {
        unsigned tag = md_block_tag(md_space_metadata(space), block);
        if ((tag & MD_TAG_OWNER_MASK) != space->account.tag)
            return false;
        bytes += MD_BLOCK_BYTES;
        MD_FOR_EACH_BIT (object, md_space_table(space, MD_TABLE_MARKS), block,
                         block + MD_BLOCK_BYTES)
            md_census_keep(space, (md_ref)object, shown);
        if (tag & MD_TAG_MOVING)
            shown->moved_objects += count_forwarded(space, block);
    }
    if (!space->marks_copies) {
        shown->kept_objects += space->tally.copies;
        shown->kept_bytes += space->tally.copied_bytes;
    }
    return bytes == md_space_held_bytes(space);
}

static void count_objects(struct md_space *space, struct midden_space_record *shown)
{
    struct midden_space_record counted = *shown;
    counted.kept_objects = counted.kept_bytes = counted.moved_objects = 0;
    if (space->policy->count)
        space->policy->count(space, &counted);
    else if (!count_by_blocks(space, &counted))
        return;
    counted.swept_objects = space->tally.objects - counted.kept_objects - counted.moved_objects;
    *shown = counted;
    space->tally.objects = counted.kept_objects;
    space->tally.copies = space->tally.copied_bytes = 0;
}

void md_census_take(struct md_space *space, struct md_space_figures *figures)
{
    if (counts_objects(space->context))
        count_objects(space, &figures->shown);
    if (space->policy->report)
        space->policy->report(space, figures);
}

void md_lines_add_live(uint32_t *live_bytes, uintptr_t block, uintptr_t start, uintptr_t end)
{
    end = md_min(end, block + MD_BLOCK_BYTES);
    for (start = md_max(start, block); start < end;) {
        uintptr_t stop = md_min(end, md_round_down(start, MD_LINE_BYTES) + MD_LINE_BYTES);
        live_bytes[(start - block) / MD_LINE_BYTES] += (uint32_t)(stop - start);
        start = stop;
    }
}

uintptr_t md_lines_add_marked(const struct md_context *context, uint32_t *live_bytes,
                              uintptr_t block)
{
    uintptr_t end = 0, marks = context->pool.metadata.origins[MD_TABLE_MARKS];
    MD_FOR_EACH_BIT (object, marks, block, block + MD_BLOCK_BYTES) {
        end = object + context->traits.object_bytes((md_ref)object);
        md_lines_add_live(live_bytes, block, object, end);
    }
    return end;
}
