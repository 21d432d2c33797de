/* A table of live blocks, hashed by address with chaining. A freed slot is the next to be used. */
#include "blocks.h"

#include "../layer/random.h"

#include <stdlib.h>

#define NO_MEMORY "there is no memory left to hold the trace"

struct block {
    uint64_t address; /* 0 if the slot is free */
    uint64_t bytes;
    uint32_t next; /* in its bucket, or on the free list */
};

static void emit(struct blocks *blocks, enum trace_operation operation, size_t slot)
{
    struct trace *trace = &blocks->trace;
    if (trace->event_count == blocks->event_capacity) {
        size_t capacity = 2 * blocks->event_capacity + 256;
        struct trace_event *events = reallocarray(trace->events, capacity, sizeof *events);
        if (!events) {
            blocks->failure = NO_MEMORY;
            return;
        }
        trace->events = events;
        blocks->event_capacity = capacity;
    }
    trace->events[trace->event_count++] =
        (struct trace_event){operation, slot, blocks->slots[slot].bytes};
}

static uint32_t *bucket_of(const struct blocks *blocks, uint64_t address)
{
    return &blocks->buckets[scramble(address) & (2 * blocks->slot_capacity - 1)];
}

static void link_slot(struct blocks *blocks, size_t slot)
{
    uint32_t *bucket = bucket_of(blocks, blocks->slots[slot].address);
    blocks->slots[slot].next = *bucket;
    *bucket = (uint32_t)slot + 1;
}

/* Takes a block out of its bucket. Returns 1 + its slot, or 0 if there is none. */
static uint32_t unlink_address(struct blocks *blocks, uint64_t address)
{
    if (!blocks->slot_capacity)
        return 0;
    uint32_t *link = bucket_of(blocks, address);
    while (*link && blocks->slots[*link - 1].address != address)
        link = &blocks->slots[*link - 1].next;
    uint32_t found = *link;
    if (found)
        *link = blocks->slots[found - 1].next;
    return found;
}

/* Every slot is live. */
static bool grow(struct blocks *blocks)
{
    if (blocks->slot_capacity == TRACE_MAX_LIVE_BLOCKS) {
        blocks->failure = "the trace passes the limit of 134217728 blocks live at once";
        return false;
    }
    size_t capacity = blocks->slot_capacity ? 2 * blocks->slot_capacity : 16;
    struct block *slots = reallocarray(blocks->slots, capacity, sizeof *slots);
    if (slots)
        blocks->slots = slots;
    uint32_t *buckets = slots ? calloc(2 * capacity, sizeof *buckets) : NULL;
    if (!buckets) {
        blocks->failure = NO_MEMORY;
        return false;
    }
    free(blocks->buckets);
    blocks->buckets = buckets;
    blocks->slot_capacity = capacity;
    for (size_t slot = 0; slot < blocks->slots_in_use; slot++)
        link_slot(blocks, slot);
    return true;
}

static void occupy(struct blocks *blocks, enum trace_operation operation, size_t slot,
                   uint64_t address, uint64_t bytes)
{
    blocks->slots[slot] = (struct block){.address = address, .bytes = bytes};
    link_slot(blocks, slot);
    emit(blocks, operation, slot);
}

void blocks_free(struct blocks *blocks, uint64_t address)
{
    uint32_t found = unlink_address(blocks, address);
    if (!found)
        return;
    emit(blocks, TRACE_FREE, found - 1);
    blocks->slots[found - 1] = (struct block){.next = blocks->first_free};
    blocks->first_free = found;
}

void blocks_allocate(struct blocks *blocks, uint64_t address, uint64_t bytes)
{
    blocks_free(blocks, address);
    size_t slot;
    if (blocks->first_free) {
        slot = blocks->first_free - 1;
        blocks->first_free = blocks->slots[slot].next;
    } else {
        if (blocks->slots_in_use == blocks->slot_capacity && !grow(blocks))
            return;
        slot = blocks->slots_in_use++;
        if (blocks->slots_in_use > blocks->trace.slot_count)
            blocks->trace.slot_count = blocks->slots_in_use;
    }
    occupy(blocks, TRACE_ALLOCATE, slot, address, bytes);
}

void blocks_resize(struct blocks *blocks, uint64_t old_address, uint64_t address, uint64_t bytes)
{
    uint32_t found = unlink_address(blocks, old_address);
    if (!found) {
        blocks_allocate(blocks, address, bytes);
        return;
    }
    blocks_free(blocks, address);
    occupy(blocks, TRACE_RESIZE, found - 1, address, bytes);
}

void blocks_free_all(struct blocks *blocks)
{
    for (size_t slot = 0; slot < blocks->slots_in_use; slot++)
        if (blocks->slots[slot].address)
            blocks_free(blocks, blocks->slots[slot].address);
    /* So that the next call costs no more than the allocations before it. */
    blocks->slots_in_use = 0;
    blocks->first_free = 0;
}

void blocks_destroy(struct blocks *blocks)
{
    free(blocks->slots);
    free(blocks->buckets);
}
