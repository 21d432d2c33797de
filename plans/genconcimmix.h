/* GenConcImmix: GenImmix whose old objects are marked and swept concurrently, while young
 * collections go on. Old objects move only when it has to fall back to stopping the world. */
#ifndef MD_PLAN_BODY

#define MIDDEN_PLAN_BARRIER_NAME midden_generational_satb_barrier
#define MIDDEN_PLAN_GENERATIONAL 1
#define MIDDEN_PLAN_CONCURRENT 1
#define MIDDEN_PLAN_DEFRAGMENTS 1

#else

#include "../plans/parts/nursery_trace.h"
#include "../policies/immix/trace.h"

struct plan {
    struct md_nursery nursery;
    struct md_immix_space mature;
    struct md_old_pacer pacer;
};

static struct md_space *plan_init(struct plan *plan, struct md_context *context)
{
    md_nursery_init(&plan->nursery, context);
    md_immix_init(&plan->mature, context);
    md_old_pacer_init(&plan->pacer, context);
    return md_nursery_promote_to(&plan->nursery, &plan->mature.space);
}

static size_t plan_reserve_bytes(const struct plan *plan)
{
    return md_nursery_reserve_bytes(&plan->nursery) + md_immix_reserve_bytes(&plan->mature);
}

static struct md_schedule plan_next(struct plan *plan, const struct md_outlook *outlook)
{
    struct md_schedule next = md_old_pacer_next(&plan->pacer, outlook);
    next.allocate_in = md_nursery_or_mature(&plan->nursery, outlook);
    return next;
}

static void plan_prepare(struct plan *plan, struct md_collection *collection)
{
    md_nursery_prepare(&plan->nursery, collection);
    md_immix_prepare(&plan->mature, collection);
}

MD_INLINE md_ref plan_trace(struct plan *plan, struct md_tracer *tracer, md_ref object)
{
    md_ref traced = md_is_condemned(tracer, object)
                        ? md_nursery_evacuate(&plan->nursery, tracer, object, MD_BY_BUMPING)
                        : md_common_trace(tracer, object);
    if (traced == object && md_space_contains(&plan->mature.space, tracer, object))
        md_immix_keep_lines(tracer, object, traced);
    return traced;
}

#define MD_PLAN_SEES_UPDATES 1

MD_INLINE void plan_updated(struct plan *plan, struct md_tracer *tracer, md_slot slot, md_ref now)
{
    md_nursery_note_edge(&plan->nursery, tracer, slot, now);
}

static void plan_release(struct plan *plan, struct md_collection *collection)
{
    md_nursery_release(&plan->nursery, collection);
    md_immix_release(&plan->mature, collection);
}

#endif
