/* The last step of a collection: measures what survived, sizes the heap, and asks the plan what
 * comes next. */
#include "collect.h"

size_t md_reusable_bytes(const struct midden_heap *heap)
{
    size_t bytes = 0;
    MD_FOR_EACH_SPACE (space, &heap->context)
        bytes += md_load(&space->reusable_bytes);
    return bytes;
}

/* A nursery starts to fill when the last young collection's pause ends, whatever runs on after. */
static size_t start_of_period(const struct midden_heap *heap)
{
    enum md_kind kind = heap->context.collection.kind;
    if (!heap->cycle.is_beside || !heap->context.traits.generational)
        return md_load(&heap->allocated_bytes);
    return kind == MD_YOUNG ? heap->cycle.allocated_bytes : heap->scheduled_bytes;
}

void md_schedule_meanwhile(struct midden_heap *heap)
{
    if (!heap->context.traits.generational)
        md_store(&heap->due_bytes, SIZE_MAX);
    else if (heap->context.collection.kind == MD_YOUNG)
        md_store(&heap->due_bytes, heap->cycle.allocated_bytes + heap->period_bytes);
}

void md_schedule_next(struct midden_heap *heap)
{
    size_t allocated_bytes = md_load(&heap->allocated_bytes);
    struct md_outlook outlook = {
        .options = &heap->context.options,
        .last_kind = heap->context.collection.kind,
        .clean_bytes = md_pool_usage(&heap->pool).free_bytes,
        .reusable_bytes = md_reusable_bytes(heap),
        .spent_bytes = md_less(heap->cycle.allocated_bytes, heap->scheduled_bytes),
        .traced_bytes = heap->cycle.counts.bytes,
        .left_bytes = heap->cycle.room_bytes,
        .raced_bytes = md_less(allocated_bytes, heap->cycle.allocated_bytes),
        .remembered = heap->cycle.counts.remembered,
        .is_marking = heap->outer.is_set_aside,
        .outrun = heap->cycle.cause == MIDDEN_CAUSE_CONCURRENT_MODE_FAILURE,
        .slack_bytes = heap->context.traits.moves ? heap->context.slack_bytes : 0,
    };
    heap->scheduled_bytes = start_of_period(heap);
    if (outlook.last_kind == MD_YOUNG)
        md_store(&heap->expected_copy_bytes, 2 * heap->cycle.counts.copied_bytes);
    struct md_schedule next = heap->ops.next(heap->context.plan, &outlook);
    heap->next_kind = next.kind;
    md_composition_check_schedule(&heap->context, &next);
    if (next.allocate_in && !heap->cycle.is_beside &&
        next.allocate_in != heap->context.space_for[MD_DEFAULT]) {
        heap->context.space_for[MD_DEFAULT] = next.allocate_in;
        if (!next.allocate_in->policy->has_free_lists)
            heap->context.space_for[MD_LOANS] = next.allocate_in;
        MD_FOR_EACH_MUTATOR (mutator, heap)
            md_mutator_choose_spaces(mutator);
    }
    heap->period_bytes = md_min(md_max(next.after_bytes, MD_BLOCK_BYTES), SIZE_MAX / 2);
    md_store(&heap->due_bytes, heap->scheduled_bytes + heap->period_bytes);
}

static void note_slack(struct midden_heap *heap)
{
    struct md_context *context = &heap->context;
    const struct md_cycle *cycle = &heap->cycle;
    size_t raced_bytes = md_less(md_load(&heap->allocated_bytes), cycle->allocated_bytes);
    if (context->collection.traces_old_only)
        context->marked_bytes = md_less(context->marked_bytes, cycle->snapshot_bytes);
    else if (context->collection.kind != MD_YOUNG)
        context->marked_bytes = context->collection.kind == MD_CONCURRENT ? raced_bytes : 0;
    context->marked_bytes += cycle->counts.bytes - context->collection.kept_young_bytes;
    /* What a generational plan's mutators have allocated since its last pause is no slack. */
    size_t young_bytes = md_less(md_load(&heap->allocated_bytes), start_of_period(heap));
    context->slack_bytes =
        md_less(md_pool_usage(&heap->pool).used_bytes, context->marked_bytes + young_bytes);
}

void md_step_resize(struct md_context *context)
{
    struct midden_heap *heap = md_heap_around(context);
    note_slack(heap);
    md_outside_collected(heap);
    md_sizer_resize(heap);
    md_schedule_next(heap);
}
