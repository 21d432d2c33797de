/* Finalizers, and identity hashes that follow their objects. */
#include "heap.h"

void md_registries_init(struct md_registries *registries)
{
    pthread_mutex_init(&registries->lock, NULL);
}

void md_registries_destroy(struct md_registries *registries)
{
    for (int i = 0; i < MD_REGISTRIES; i++) {
        md_vector_free(&registries->of[i].objects);
        md_vector_free(&registries->of[i].words);
    }
    md_address_map_free(&registries->hash_index);
    pthread_mutex_destroy(&registries->lock);
}

static struct md_registries *lock(struct midden_mutator *mutator)
{
    struct md_registries *registries = &md_heap_of(mutator)->registries;
    pthread_mutex_lock(&registries->lock);
    return registries;
}

static void unlock(struct md_registries *registries)
{
    size_t bytes = registries->hash_index.capacity * sizeof *registries->hash_index.entries;
    for (int i = 0; i < MD_REGISTRIES; i++)
        bytes += registries->of[i].objects.capacity_bytes + registries->of[i].words.capacity_bytes;
    md_store(&registries->bytes, bytes);
    pthread_mutex_unlock(&registries->lock);
}

static md_ref *objects_of(const struct md_registry *registry) { return registry->objects.items; }
static uintptr_t *words_of(const struct md_registry *registry) { return registry->words.items; }
static size_t count_of(const struct md_registry *registry) { return registry->objects.count; }

static bool reserve(struct md_registry *registry, size_t count)
{
    return md_vector_reserve(&registry->objects, count, sizeof(md_ref)) &&
           md_vector_reserve(&registry->words, count, sizeof(uintptr_t));
}

/* Into reserved room. */
static void append(struct md_registry *registry, md_ref object, uintptr_t word)
{
    words_of(registry)[count_of(registry)] = word;
    objects_of(registry)[registry->objects.count++] = object;
}

/* Updates the entries of survivors. The others move to `dead`, if that is not NULL. Returns the
 * index from which anything may have changed. */
static size_t sweep(struct midden_heap *heap, struct md_registry *registry,
                    struct md_registry *dead)
{
    size_t first = heap->cycle.collection.kind == MD_YOUNG ? registry->old_count : 0;
    size_t end = count_of(registry);
    registry->objects.count = first;
    for (size_t i = first; i < end; i++) {
        md_ref object = objects_of(registry)[i], survivor = md_survivor(heap, object);
        if (survivor || dead)
            append(survivor ? registry : dead, survivor ? survivor : object, words_of(registry)[i]);
    }
    registry->old_count = count_of(registry);
    return first;
}

bool midden_finalizer_add(struct midden_mutator *mutator, void *object, void *data)
{
    if (!midden_heap_contains(md_heap_of(mutator), object))
        return true; /* it never dies */
    struct md_registries *registries = lock(mutator);
    struct md_registry *finalizable = &registries->of[MD_FINALIZABLE];
    struct md_registry *queue = &registries->of[MD_FINALIZER_QUEUE];
    /* The queue gets room for all now, since a collection has no way to fail. */
    bool added = reserve(finalizable, count_of(finalizable) + 1) &&
                 reserve(queue, count_of(queue) + count_of(finalizable) + 1);
    if (added)
        append(finalizable, object, (uintptr_t)data);
    unlock(registries);
    return added;
}

void *midden_finalizer_take(struct midden_mutator *mutator, void **data)
{
    void *object = NULL;
    struct md_registries *registries = lock(mutator);
    struct md_registry *queue = &registries->of[MD_FINALIZER_QUEUE];
    if (count_of(queue) > 0) {
        object = objects_of(queue)[--queue->objects.count];
        if (data)
            *data = (void *)words_of(queue)[count_of(queue)];
    }
    unlock(registries);
    return object;
}

static bool trace_queue_from(struct midden_heap *heap, size_t first)
{
    struct md_registry *queue = &heap->registries.of[MD_FINALIZER_QUEUE];
    if (first == count_of(queue))
        return false;
    heap->ops.trace_objects(heap->plan, &heap->workers[0], objects_of(queue) + first,
                            count_of(queue) - first);
    return true;
}

/* What is queued has survived a collection, and so is old. */
void md_finalizers_trace_queue(struct midden_heap *heap)
{
    if (heap->cycle.collection.kind != MD_YOUNG)
        trace_queue_from(heap, 0);
}

bool md_finalizers_revive(struct midden_heap *heap)
{
    struct md_registry *queue = &heap->registries.of[MD_FINALIZER_QUEUE];
    size_t first = count_of(queue);
    sweep(heap, &heap->registries.of[MD_FINALIZABLE], queue);
    return trace_queue_from(heap, first);
}

void md_hashes_sweep(struct midden_heap *heap)
{
    struct md_registries *registries = &heap->registries;
    registries->indexed_count =
        md_min(registries->indexed_count, sweep(heap, &registries->of[MD_HASHED], NULL));
}

static bool update_hash_index(struct md_registries *registries)
{
    const struct md_registry *hashed = &registries->of[MD_HASHED];
    if (registries->indexed_count == 0 || registries->hash_index.count > 4 * count_of(hashed)) {
        md_address_map_free(&registries->hash_index);
        registries->indexed_count = 0;
    }
    for (; registries->indexed_count < count_of(hashed); registries->indexed_count++) {
        size_t *place = md_address_map_add(&registries->hash_index,
                                           objects_of(hashed)[registries->indexed_count]);
        if (!place)
            return false;
        *place = registries->indexed_count;
    }
    return true;
}

static uint64_t find_or_give_hash(struct md_registries *registries, md_ref object)
{
    struct md_registry *hashed = &registries->of[MD_HASHED];
    if (!update_hash_index(registries))
        return 0;
    const size_t *place = md_address_map_find(&registries->hash_index, object);
    if (place && *place < count_of(hashed) && objects_of(hashed)[*place] == object)
        return words_of(hashed)[*place];
    if (!reserve(hashed, count_of(hashed) + 1))
        return 0;
    /* An odd number, which no address is. */
    uint64_t hash = md_mix(2 * registries->hash_count++ + 1);
    append(hashed, object, hash);
    return hash;
}

uint64_t midden_identity_hash(struct midden_mutator *mutator, void *object)
{
    struct midden_heap *heap = md_heap_of(mutator);
    if (!midden_heap_contains(heap, object))
        return md_mix((uintptr_t)object) | 1;
    if (!heap->context.traits.moves)
        return md_mix((uintptr_t)object - md_heap_metadata(heap)->base + MD_WORD_BYTES);
    struct md_registries *registries = lock(mutator);
    uint64_t hash = find_or_give_hash(registries, object);
    unlock(registries);
    return hash;
}
