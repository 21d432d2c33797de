/* The transitive closure, and the batches in which the driver hands slots to the plan. */
#ifndef MD_CLOSURE_H
#define MD_CLOSURE_H

#include "heap.h"

/* Traces until no work is left, or a concurrent cycle is interrupted. It starts on this thread
 * alone, with no atomic operations, and calls in up to `width` workers if it proves long. */
void md_closure_run(struct midden_heap *heap, unsigned width);

#define MD_BATCH_SLOTS 128

struct md_batch {
    size_t count;
    md_slot slots[MD_BATCH_SLOTS];
    uintptr_t values[MD_BATCH_SLOTS];
    md_ref objects[MD_BATCH_SLOTS]; /* NULL where the value refers to nothing in the heap */
};

/* Fills in `objects` from `values`; and both from `slots`; and all three from a set of slots. */
void md_batch_decode(const struct midden_heap *heap, struct md_batch *batch);
void md_batch_load(const struct midden_heap *heap, struct md_batch *batch);
bool md_batch_take(const struct midden_heap *heap, struct md_batch *batch, struct md_word_set *set);

/* Points each slot at its object, where that is not NULL. */
void md_batch_store(const struct midden_heap *heap, struct md_batch *batch);

#endif
