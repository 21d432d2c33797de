/* Learns from each young collection how large the nursery should be, and whether to have one. */
#include "adaptive.h"

#include <midden/kit/barrier.h>

/* The shares of survivors above which the nursery grows, and below which it shrinks. */
#define GROWS_ABOVE (1.0 / 16)
#define SHRINKS_BELOW (1.0 / 64)

#define HOLES_COST 0.25

/* After so many losses, the wait between trials stops doubling. */
#define MAX_LOSSES 4

void md_adaptive_init(struct md_adaptive *adaptive, struct md_context *context)
{
    *adaptive =
        (struct md_adaptive){.context = context, .nursery_bytes = context->options.nursery_bytes};
    adaptive->grown_bytes = md_figure_declare(
        context, "grown_nursery_bytes", "Allocation past nursery-size, before young collections");
    adaptive->pretenured_bytes = md_figure_declare(
        context, "pretenured_bytes", "Allocation for which young collections were left out");
}

/* The costs of one byte of allocation, in bytes marked. With young collections, a survivor is
 * copied, at about 1.5 times the cost of marking. It then takes up room, of which the generational
 * rule uses 2/3. With none, there is only the marking of what is live; but allocation in holes, far
 * from the cache, slows the mutator. */
static bool young_collections_pay(const struct md_adaptive *adaptive, double young_work)
{
    double marking = (double)adaptive->live_bytes /
                     (double)md_max(adaptive->generations.room_after_full_bytes, 1);
    return young_work * 1.5 * (1 + marking) < marking + HOLES_COST;
}

/* One loss may be a passing phase. After each further one, the wait for the next trial doubles. */
static void note_verdict(struct md_adaptive *adaptive, bool pays)
{
    adaptive->is_pretenuring = !pays && adaptive->losses > 0;
    adaptive->fulls_left = 1U << adaptive->losses;
    adaptive->losses = pays ? 0 : (unsigned)md_min(adaptive->losses + 1, MAX_LOSSES);
}

static void learn_from_young(struct md_adaptive *adaptive, const struct md_outlook *outlook)
{
    const struct midden_options *options = outlook->options;
    size_t room_bytes = adaptive->generations.room_after_full_bytes;
    bool grows = options->nursery_growth == MD_SHORTCUT_ON;
    if (adaptive->nursery_bytes > options->nursery_bytes)
        md_add(adaptive->grown_bytes, md_less(outlook->spent_bytes, options->nursery_bytes));
    /* One that came early, as at the program's request, shows nothing. */
    if (outlook->spent_bytes < md_max(md_min(adaptive->nursery_bytes / 2, room_bytes / 4), 1))
        return;
    double survival = (double)outlook->traced_bytes / (double)outlook->spent_bytes;
    if (grows && survival > GROWS_ABOVE && adaptive->nursery_bytes < room_bytes)
        adaptive->nursery_bytes *= 2;
    else if (survival < SHRINKS_BELOW && adaptive->nursery_bytes > options->nursery_bytes)
        adaptive->nursery_bytes /= 2;
    bool is_trial = !grows || outlook->spent_bytes >= room_bytes / 4;
    if (options->pretenure != MD_SHORTCUT_ON)
        return;
    adaptive->period.spent_bytes += outlook->spent_bytes;
    adaptive->period.work_bytes += (size_t)(md_young_work(outlook) * (double)outlook->spent_bytes);
    adaptive->period.has_trial |= is_trial;
    if (is_trial && adaptive->live_bytes > 0)
        note_verdict(adaptive, young_collections_pay(adaptive, md_young_work(outlook)));
}

/* A full collection shows how many of the promoted have died all the same. What has joined the live
 * data instead says nothing of the steady state, and is left out. So neither start-up nor a passing
 * phase can lose a whole period, and one such loss is enough. */
static void judge_period(struct md_adaptive *adaptive, size_t growth_bytes)
{
    size_t spent_bytes = md_less(adaptive->period.spent_bytes, growth_bytes);
    size_t work_bytes = md_less(adaptive->period.work_bytes, growth_bytes);
    if (!adaptive->period.has_trial ||
        spent_bytes <= adaptive->generations.room_after_full_bytes / 2 ||
        young_collections_pay(adaptive, (double)work_bytes / (double)spent_bytes))
        return;
    adaptive->losses = (unsigned)md_max(adaptive->losses, 1);
    note_verdict(adaptive, false);
}

static void learn_from_full(struct md_adaptive *adaptive, const struct md_outlook *outlook)
{
    size_t growth_bytes = md_less(outlook->traced_bytes, adaptive->live_bytes);
    adaptive->live_bytes = outlook->traced_bytes;
    if (adaptive->is_pretenuring) {
        md_add(adaptive->pretenured_bytes, outlook->spent_bytes);
        adaptive->is_pretenuring = --adaptive->fulls_left > 0;
    } else {
        judge_period(adaptive, growth_bytes);
    }
    adaptive->period = (struct md_young_period){0};
}

struct md_schedule md_adaptive_next(struct md_adaptive *adaptive, const struct md_outlook *outlook,
                                    size_t room_bytes)
{
    if (!outlook->options->can_grow_nursery) {
        adaptive->context->options.can_grow_nursery = true;
        adaptive->context->options.can_pretenure =
            adaptive->may_pretenure && !adaptive->context->traits.concurrent;
    }
    struct md_schedule next = md_generations_next(&adaptive->generations, outlook, room_bytes);
    if (outlook->last_kind == MD_YOUNG)
        learn_from_young(adaptive, outlook);
    else
        learn_from_full(adaptive, outlook);
    next.after_bytes = adaptive->nursery_bytes;
    adaptive->is_pretenuring = adaptive->is_pretenuring && md_barriers_rest(adaptive->context);
    return adaptive->is_pretenuring ? md_full_when_exhausted() : next;
}
