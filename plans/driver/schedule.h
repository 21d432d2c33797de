/* When the next collection comes, and of what kind: the parts from which a plan answers that. */
#ifndef MD_SCHEDULE_H
#define MD_SCHEDULE_H

#include "../../policies/space.h"

/* How things stand after a collection. A new heap counts as having had a full one. */
struct md_outlook {
    const struct midden_options *options;
    enum md_kind last_kind;
    size_t clean_bytes;    /* that mutators may take from the pool */
    size_t reusable_bytes; /* free inside the spaces' blocks */
    size_t spent_bytes;    /* allocated between the outlook before this and the last collection */
    size_t traced_bytes;   /* that it reached; if it was young, those are the survivors */
    size_t left_bytes;     /* the room as that began; 0 if an allocation had failed */
    size_t raced_bytes;    /* allocated while the last collection ran beside the mutators */
    bool outrun;           /* it did not finish in time */
};

struct md_schedule {
    enum md_kind kind;
    size_t after_bytes;           /* of allocation, unless the heap fills first */
    struct md_space *allocate_in; /* until then; NULL for no change */
};

MD_INLINE struct md_schedule md_full_when_exhausted(void)
{
    struct md_schedule schedule = {MD_FULL, SIZE_MAX, NULL};
    return schedule;
}

/* A young collection after each nursery's worth, and a full one when old objects have taken most
 * of the room that the last full one left. */
struct md_generations {
    size_t room_after_full_bytes;
    double mortality; /* the share of the young that died in the last young collection, if any */
};

struct md_schedule md_generations_next(struct md_generations *generations,
                                       const struct md_outlook *outlook, size_t room_bytes);

/* Starts each concurrent cycle early enough for it to end before the heap fills. */
struct md_pacer {
    size_t expected_bytes; /* that the mutators will allocate during a cycle; 0 if not known */
    size_t room_bytes;     /* at the last outlook */
    double lost_share;     /* of the room, to rounding and to holes that were too small */
};

struct md_schedule md_pacer_next(struct md_pacer *pacer, const struct md_outlook *outlook);

#endif
