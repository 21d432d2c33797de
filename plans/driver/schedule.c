/* The generational rule and the pacer. */
#include "schedule.h"

struct md_schedule md_generations_next(struct md_generations *generations,
                                       const struct md_outlook *outlook, size_t room_bytes)
{
    if (outlook->last_kind != MD_YOUNG)
        generations->room_after_full_bytes = room_bytes;
    bool crowded = room_bytes < generations->room_after_full_bytes / 3;
    return (struct md_schedule){crowded ? MD_FULL : MD_YOUNG, outlook->options->nursery_bytes,
                                NULL};
}

struct md_schedule md_pacer_next(struct md_pacer *pacer, const struct md_outlook *outlook)
{
    size_t room_bytes = outlook->clean_bytes + outlook->reusable_bytes;
    /* A late start costs a long pause and an early one only some work, so the estimate rises at
     * once and falls slowly. */
    if (outlook->outrun)
        pacer->expected_bytes = 2 * md_max(pacer->expected_bytes, outlook->raced_bytes);
    else if (outlook->last_kind == MD_CONCURRENT)
        pacer->expected_bytes = md_max(outlook->raced_bytes, pacer->expected_bytes / 4 * 3);
    pacer->expected_bytes = md_min(pacer->expected_bytes, room_bytes);
    size_t lead_bytes = pacer->expected_bytes
                            ? pacer->expected_bytes + pacer->expected_bytes / 2 + room_bytes / 8
                            : room_bytes / 2;
    /* Cycles that ran back to back would keep finding the same objects. */
    return (struct md_schedule){MD_CONCURRENT,
                                md_max(md_less(room_bytes, lead_bytes), room_bytes / 8), NULL};
}
