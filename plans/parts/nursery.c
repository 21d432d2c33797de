/* Takes a copying nursery through each collection, and chooses its tenuring threshold. */
#include "nursery.h"

#include <midden/kit/barrier.h>

#define ADAPTIVE 0

enum { WHEN_STARVED, NEVER };

struct nursery_options {
    uint64_t tenure_age;
    unsigned allocate_mature;
};

static const struct md_option options[] = {
    {{"tenure-age", "N", "1",
      "The young collection that promotes a copying nursery's survivors; or adaptive"},
     MD_FIELD(COUNT, struct nursery_options, tenure_age),
     MD_RANGE(1, MD_MAX_TENURE_AGE),
     .zero = "adaptive"},
    {{"allocate-mature", "starved|never", "starved",
      "When young objects go straight to the mature space; starved is with few clean blocks left"},
     MD_FIELD(KEYWORD, struct nursery_options, allocate_mature)},
    {.info.name = NULL},
};

static struct md_part nursery_part = {.options = options,
                                      .values_bytes = sizeof(struct nursery_options)};
MD_REGISTER_PART(nursery_part);

static struct md_context *context_of(const struct md_nursery *nursery)
{
    return nursery->copy.bump.space.context;
}

static const struct nursery_options *options_of(const struct md_nursery *nursery)
{
    return md_part_values(&nursery_part, &context_of(nursery)->options);
}

void md_nursery_init(struct md_nursery *nursery, struct md_context *context)
{
    md_copy_space_init(&nursery->copy, context, "nursery");
    md_copy_space(&nursery->copy)->marks_copies = false;
    uint64_t age = options_of(nursery)->tenure_age;
    nursery->tenure_age = age == ADAPTIVE ? MD_MAX_TENURE_AGE : (unsigned)age;
    if (age != 1)
        md_word_set_init(&nursery->edges, &context->metadata, NULL);
    nursery->kept_young_bytes = md_figure_declare(context, "kept_young_bytes",
                                                  "Survivors that were copied within the nursery");
    md_adaptive_init(&nursery->rule, context);
    if (!context->traits.generational || !context->traits.moves)
        md_refuse(context,
                  "plan %s cannot work: a copying nursery needs a generational barrier, "
                  "and MIDDEN_PLAN_MOVES",
                  context->traits.name);
}

struct md_space *md_nursery_promote_to(struct md_nursery *nursery, struct md_space *mature)
{
    struct md_context *context = context_of(nursery);
    nursery->mature = mature;
    mature->allocation_figure = md_figure_declare(
        context, "mature_allocated_bytes", "Small objects that did not start in the nursery");
    if (!(mature->policy->capabilities & MD_TAKES_COPIES) || !mature->marks_copies)
        md_refuse(context,
                  "plan %s cannot work: it promotes to its space \"%s\", whose policy "
                  "takes no copies, or does not mark them",
                  context->traits.name, mature->name);
    return md_copy_space(&nursery->copy);
}

struct md_schedule md_nursery_next(struct md_nursery *nursery, const struct md_outlook *outlook)
{
    return md_adaptive_next(&nursery->rule, outlook,
                            outlook->clean_bytes + outlook->reusable_bytes);
}

struct md_space *md_nursery_or_mature(struct md_nursery *nursery, const struct md_outlook *outlook)
{
    bool is_starved = outlook->clean_bytes < md_load(&nursery->mature->reusable_bytes) / 4;
    return is_starved && options_of(nursery)->allocate_mature == WHEN_STARVED
               ? nursery->mature
               : md_copy_space(&nursery->copy);
}

/* Where most survive, a copy frees little, and its reserve halves the nursery. Young objects then
 * start in the mature space, and a young collection promotes them by marking. This waits for a lost
 * trial, since most survive in any program that is only starting up. With ageing they must be
 * copied, because a mark would make them old at once. */
static bool promotes_in_place(const struct md_nursery *nursery)
{
    const struct md_adaptive *rule = &nursery->rule;
    return rule->may_pretenure && rule->losses > 0 && rule->generations.mortality < 0.5 &&
           options_of(nursery)->tenure_age == 1;
}

struct md_schedule md_nursery_next_or_mature(struct md_nursery *nursery,
                                             const struct md_outlook *outlook)
{
    nursery->rule.may_pretenure =
        !nursery->mature->policy->has_free_lists && options_of(nursery)->allocate_mature != NEVER;
    struct md_schedule next = md_nursery_next(nursery, outlook);
    next.allocate_in = nursery->rule.is_pretenuring || promotes_in_place(nursery)
                           ? nursery->mature
                           : md_nursery_or_mature(nursery, outlook);
    return next;
}

void md_nursery_prepare(struct md_nursery *nursery, struct md_collection *collection)
{
    md_copy_space_prepare(&nursery->copy, collection);
    collection->copy_to = collection->traces_old_only ? NULL : nursery->mature;
    nursery->keeps_young =
        collection->kind == MD_YOUNG && !collection->is_followed && nursery->tenure_age > 1;
    for (unsigned age = 1; nursery->keeps_young && age < nursery->tenure_age; age++)
        collection->also_copy_to[age] = md_copy_space(&nursery->copy);
}

/* Ungar and Jackson's demographic feedback: next time, keep the youngest ages that have just fitted
 * a budget, and promote the rest. New survivors always get one more chance to die. */
static unsigned adapted_age(const struct md_nursery *nursery, const size_t *bytes_by_age)
{
    const struct md_context *context = context_of(nursery);
    size_t budget_bytes =
        md_min(context->options.nursery_bytes, md_heap_limit_bytes(context) / 4) / 4;
    unsigned age = 1;
    for (size_t bytes = 0; age < MD_MAX_TENURE_AGE - 1; age++)
        if ((bytes += bytes_by_age[age]) > budget_bytes)
            break;
    return age + 1;
}

void md_nursery_release(struct md_nursery *nursery, struct md_collection *collection)
{
    md_copy_space_release(&nursery->copy, collection);
    if (!nursery->keeps_young)
        return;
    uintptr_t slots[MD_BATCH_SLOTS];
    for (size_t count; (count = md_word_set_take(&nursery->edges, slots, MD_BATCH_SLOTS));)
        for (size_t i = 0; i < count; i++)
            md_barriers_remember(context_of(nursery), (md_slot)slots[i]);
    for (unsigned age = 1; age < MD_DESTINATIONS; age++)
        collection->kept_young_bytes += collection->copied_bytes[age];
    md_add(nursery->kept_young_bytes, collection->kept_young_bytes);
    if (options_of(nursery)->tenure_age == ADAPTIVE)
        nursery->tenure_age = adapted_age(nursery, collection->copied_bytes);
}
