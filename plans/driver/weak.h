/* Weak slots and ephemerons. A trace records them, and these settle them, with the world stopped.
 */
#ifndef MD_WEAK_H
#define MD_WEAK_H

#include "../../utility/address_map.h"
#include "../../utility/vector.h"

/* An ephemeron whose key has not been reached waits under that key, and is woken if it is. So
 * each is looked at a fixed number of times, however they are chained. */
struct md_ephemerons {
    struct md_vector waiting;
    struct md_address_map by_key; /* to the last that waits for it, counted from 1 */
    uint64_t visits;
};

/* Traces the values of ephemerons whose keys are live, and all that follows from that. */
void md_ephemerons_trace(struct midden_heap *heap);

/* These update what is live and clear the rest. The second ends the waiting. */
void md_weak_sweep(struct midden_heap *heap);
void md_ephemerons_sweep(struct midden_heap *heap);

#endif
