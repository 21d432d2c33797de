/* Follows a traced program's live blocks, and turns what befalls them into events on slots. */
#ifndef WORKLOADS_MTRACE_BLOCKS_H
#define WORKLOADS_MTRACE_BLOCKS_H

#include "parser.h"

/* All zero at first. */
struct blocks {
    struct trace trace;
    size_t event_capacity;
    struct block *slots;
    size_t slots_in_use, slot_capacity; /* none past the first count is live or on the list */
    uint32_t first_free;                /* 1 + a slot, or 0 */
    uint32_t *buckets;                  /* the same; twice slot_capacity of them */
    const char *failure;                /* once it is set, the trace is incomplete */
};

/* Addresses are not 0. Freeing an unknown block does nothing, and resizing one allocates. A new
 * block at a live address shows that the free of the old one went unrecorded. */
void blocks_allocate(struct blocks *blocks, uint64_t address, uint64_t bytes);
void blocks_resize(struct blocks *blocks, uint64_t old_address, uint64_t address, uint64_t bytes);
void blocks_free(struct blocks *blocks, uint64_t address);
void blocks_free_all(struct blocks *blocks);

/* Frees all but the trace. */
void blocks_destroy(struct blocks *blocks);

#endif
