/* The fast paths of the backend that frees explicitly: malloc, free, and no barrier or root.
 * With WORKLOAD_CENSUS defined it counts bytes and stores as well, which no timed run does. */
#ifndef WORKLOADS_ON_MALLOC_H
#define WORKLOADS_ON_MALLOC_H

#include "object.h"
#include "workload.h"

#include <stdlib.h>
#include <string.h>

#define BACKEND_FREES 1
#define BACKEND_COLLECTS 0
#define BACKEND_MOVES 0
#define BACKEND_CAN_PIN 1

void *census_allocate(size_t bytes);
void census_free(void *object);
void census_store(size_t slots);

LAYER_INLINE void count_stores(size_t slots)
{
#ifdef WORKLOAD_CENSUS
    census_store(slots);
#else
    (void)slots;
#endif
}

struct frame {
    char unused;
};

LAYER_INLINE void *backend_allocate(struct mutator *mutator, struct shape shape)
{
    (void)mutator;
    size_t bytes = object_round(shape.bytes);
#ifdef WORKLOAD_CENSUS
    void *object = census_allocate(bytes);
#else
    void *object = malloc(bytes);
#endif
    /* Skipping the header keeps the compiler from making this a call to the slower calloc(). */
    if (object && shape.kind != OBJECT_DATA)
        memset(object_slots(object), 0, bytes - sizeof(object_header));
    return object;
}

LAYER_INLINE void object_free(struct mutator *mutator, void *object)
{
    (void)mutator;
#ifdef WORKLOAD_CENSUS
    census_free(object);
#else
    free(object);
#endif
}

LAYER_INLINE void object_init(struct mutator *mutator, void *object, void *slot, void *value)
{
    (void)mutator;
    (void)object;
    *(object_slot *)slot = value;
}

LAYER_INLINE void object_write(struct mutator *mutator, void *object, void *slot, void *value)
{
    count_stores(1);
    object_init(mutator, object, slot, value);
}

LAYER_INLINE void object_copy(struct mutator *mutator, void *object, void *slots,
                              const void *values, size_t count)
{
    (void)mutator;
    (void)object;
    count_stores(count);
    memmove(slots, values, count * OBJECT_WORD_BYTES);
}

LAYER_INLINE void *object_swap(struct mutator *mutator, void *object, void *slot, void *expected,
                               void *value)
{
    (void)mutator;
    (void)object;
    count_stores(1);
    __atomic_compare_exchange_n((object_slot *)slot, &expected, value, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return expected;
}

LAYER_INLINE void *object_read_weak(struct mutator *mutator, const void *slot)
{
    (void)mutator;
    return *(const object_slot *)slot;
}

LAYER_INLINE void frame_push(struct mutator *mutator, struct frame *frame, void *slots,
                             size_t count)
{
    (void)mutator;
    (void)frame;
    (void)slots;
    (void)count;
}

LAYER_INLINE void frame_pop(struct mutator *mutator, struct frame *frame)
{
    (void)mutator;
    (void)frame;
}

LAYER_INLINE void mutator_safepoint(struct mutator *mutator) { (void)mutator; }

#endif
