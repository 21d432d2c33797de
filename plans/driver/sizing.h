/* Sets the heap's limit: fixed, in proportion to live data, or by MemBalancer's rule. */
#ifndef MD_SIZING_H
#define MD_SIZING_H

#include "../../utility/base.h"

struct md_sizer {
    bool counts_holes; /* a binding's choice: free space in blocks in use is part of the room */
    /* Running averages over full collections, for MemBalancer. */
    double allocated_bytes, mutator_ns, traced_bytes, collector_ns;
    uint64_t last_end_ns;
    size_t last_allocated_bytes;
};

void md_sizer_start(struct midden_heap *heap);

/* At the end of a full collection. */
void md_sizer_resize(struct midden_heap *heap);

/* Raises the limit for a request that a full collection made no room for. False at the maximum. */
bool md_sizer_grow(struct midden_heap *heap, size_t request_bytes);

#endif
