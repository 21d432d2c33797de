/* The layer's stores. A peer with a barrier first defines the two macros that follow them. */
#ifndef PEERS_STORES_H
#define PEERS_STORES_H

#include "peer.h"

#include <string.h>

#ifndef PEER_AFTER_WRITE
#define PEER_AFTER_WRITE(mutator, object, slot) ((void)(mutator), (void)(object))
#define PEER_AFTER_COPY(mutator, object, slots, count) ((void)(mutator), (void)(object))
#endif

LAYER_INLINE void object_write(struct mutator *mutator, void *object, void *slot, void *value)
{
    *(object_slot *)slot = value;
    PEER_AFTER_WRITE(mutator, object, slot);
}

/* A new object is young, so there is nothing to remember. */
LAYER_INLINE void object_init(struct mutator *mutator, void *object, void *slot, void *value)
{
    (void)mutator;
    (void)object;
    *(object_slot *)slot = value;
}

LAYER_INLINE void object_copy(struct mutator *mutator, void *object, void *slots,
                              const void *values, size_t count)
{
    memmove(slots, values, count * OBJECT_WORD_BYTES);
    PEER_AFTER_COPY(mutator, object, slots, count);
}

LAYER_INLINE void *object_swap(struct mutator *mutator, void *object, void *slot, void *expected,
                               void *value)
{
    if (__atomic_compare_exchange_n((object_slot *)slot, &expected, value, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST))
        PEER_AFTER_WRITE(mutator, object, slot);
    return expected;
}

#endif
