/* What the heap knows about single objects, beside them: finalizers, hashes and samples. */
#ifndef MD_REGISTRY_H
#define MD_REGISTRY_H

#include "../../utility/address_map.h"
#include "../../utility/os.h"

/* Objects, each with a word. A young collection looks only at those from `old_count` on. */
struct md_registry {
    struct md_vector objects, words;
    size_t old_count;
};

enum { MD_FINALIZABLE, MD_FINALIZER_QUEUE, MD_HASHED, MD_SAMPLED, MD_REGISTRIES };

struct md_registries {
    pthread_mutex_t lock; /* among mutators; none holds it while the world is stopped */
    struct md_registry of[MD_REGISTRIES];
    /* From an address to its place in MD_HASHED, for the first `indexed_count`. Mutators bring it
     * up to date, and it may keep addresses that objects have left. */
    struct md_address_map hash_index;
    size_t indexed_count;
    uint64_t hash_count;
    size_t bytes; /* of all this; atomic */
};

void md_registries_init(struct md_registries *registries);
void md_registries_destroy(struct md_registries *registries);

MD_INLINE size_t md_registries_bytes(const struct md_registries *registries)
{
    return md_load(&registries->bytes);
}

/* The rest need the world stopped. */
void md_finalizers_trace_queue(struct midden_heap *heap);

/* Queues and traces the finalizable objects that were not reached. False if there were none. */
bool md_finalizers_revive(struct midden_heap *heap);

void md_hashes_sweep(struct midden_heap *heap);

#endif
