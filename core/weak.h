/* Weak slots and ephemerons. A trace collects them, and these process them with the world
 * stopped. */
#ifndef MD_WEAK_H
#define MD_WEAK_H

#include <midden/kit/vector.h>

/* An ephemeron whose key has not been reached waits. After a few passes the waiters are indexed
 * by key, and woken as the trace reaches it. So each is looked at a bounded number of times,
 * however they are chained. */
struct md_ephemerons {
    struct md_vector waiting;
    size_t *buckets; /* by key: the last waiter of each, counted from 1; or 0 */
    size_t bucket_count, indexed_count, looks_left;
    uint64_t visits;
    bool lock; /* among workers that add waiters, for those and the counts */
};

/* Traces the values of ephemerons whose keys are live, and all that follows from that. */
void md_ephemerons_trace(struct midden_heap *heap);

/* These update what is live and clear the rest. md_ephemerons_sweep() also frees the waiters. */
void md_weak_sweep(struct midden_heap *heap);
void md_ephemerons_sweep(struct midden_heap *heap);

#endif
