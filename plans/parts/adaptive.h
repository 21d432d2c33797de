/* The generational rule, with two shortcuts for programs in which much survives.
 *
 * Growth: the nursery doubles while many of its objects survive, to give them time to die, and
 * halves again while few do.
 *
 * Pretenuring: if it can grow no more, and young collections still cost more than they save, they
 * are left out for a while. New objects then go straight to the mature space, the barrier rests,
 * and the plan behaves as its full-heap twin. */
#ifndef MD_ADAPTIVE_H
#define MD_ADAPTIVE_H

#include "generations.h"

/* The young collections since the last full one. */
struct md_young_period {
    size_t spent_bytes, work_bytes;
    bool has_trial; /* one of them had all the nursery that growth can give */
};

struct md_adaptive {
    struct md_generations generations;
    struct md_context *context;
    struct md_young_period period;
    size_t nursery_bytes; /* in force */
    size_t live_bytes;    /* at the last full collection; 0 before the first */
    /* The plan sets the first if mutators can allocate in its mature space by the fast path. */
    bool may_pretenure, is_pretenuring;
    unsigned losses;     /* trials in a row in which a young collection did not pay */
    unsigned fulls_left; /* until the next trial */
    uint64_t *grown_bytes, *pretenured_bytes;
};

void md_adaptive_init(struct md_adaptive *adaptive, struct md_context *context);

/* As md_generations_next(). The caller sends allocation to the mature space if `is_pretenuring`. */
struct md_schedule md_adaptive_next(struct md_adaptive *adaptive, const struct md_outlook *outlook,
                                    size_t room_bytes);

#endif
