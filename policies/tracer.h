/* The two things that a trace can do with an object: mark it, or evacuate it.
 * Only an instantiation includes this. */
#ifndef MD_TRACER_H
#define MD_TRACER_H

#include "object.h"
#include "worker.h"

/* A worker's hot state. It lives in a local whose address never escapes, so that the stores of a
 * trace cannot alias it. Call md_tracer_save() before the worker itself is used. */
struct md_tracer {
    uintptr_t heap_base;
    size_t heap_bytes;
    uintptr_t tags, marks, line_marks, pins; /* table origins; `pins` is 0 if there are none */
    md_entry *top, *end;
    uintptr_t copy_cursor, copy_limit;
    size_t objects, bytes;
    bool moving, parallel, watched, marks_copies;
    bool premarked; /* the object in hand was marked as it was pushed */
    uint8_t line_epoch;
    bool *any_stayed;
    /* In the drain: a ring of objects that have been seen, and whose marks are being fetched. */
    bool delays_marks;
    md_ref *unmarked;
    size_t delayed, tested;
    /* Whether the last trace was the first to reach its object, which is then scanned. */
    bool has_reached;
    uintptr_t reached_header;
    size_t reached_bytes;
    struct md_worker *worker;
};

MD_INLINE const struct md_metadata *md_tracer_metadata(const struct md_tracer *tracer)
{
    return &tracer->worker->trace->context->pool.metadata;
}

MD_INLINE void md_tracer_load(struct md_tracer *tracer, struct md_worker *worker, bool moving,
                              bool parallel)
{
    tracer->worker = worker;
    const struct md_metadata *metadata = md_tracer_metadata(tracer);
    tracer->heap_base = metadata->base;
    tracer->heap_bytes = metadata->bytes;
    tracer->tags = metadata->origins[MD_TABLE_TAGS];
    tracer->marks = metadata->origins[MD_TABLE_MARKS];
    tracer->line_marks = metadata->origins[MD_TABLE_LINE_MARKS];
    tracer->pins =
        md_metadata_is_used(metadata, MD_TABLE_PINS) ? metadata->origins[MD_TABLE_PINS] : 0;
    tracer->top = worker->list.top;
    tracer->end = worker->list.end;
    tracer->copy_cursor = worker->copy_window.cursor;
    tracer->copy_limit = worker->copy_window.limit;
    tracer->objects = tracer->bytes = 0;
    tracer->moving = moving;
    tracer->parallel = parallel;
    tracer->watched = worker->trace->watch != NULL;
    tracer->premarked = tracer->delays_marks = false;
    tracer->any_stayed = &worker->trace->any_stayed;
    tracer->unmarked = NULL;
    tracer->delayed = tracer->tested = 0;
    tracer->marks_copies = worker->copier.space && worker->copier.space->marks_copies;
    tracer->line_epoch = worker->trace->collection->line_epoch;
    tracer->has_reached = false;
    tracer->reached_header = tracer->reached_bytes = 0;
}

MD_INLINE void md_tracer_save(const struct md_tracer *tracer)
{
    struct md_worker *worker = tracer->worker;
    worker->list.top = tracer->top;
    worker->copy_window.cursor = tracer->copy_cursor;
    worker->counts.objects += tracer->objects;
    worker->counts.bytes += tracer->bytes;
}

MD_INLINE unsigned md_tag_of(const struct md_tracer *tracer, md_ref object)
{
    return md_load((uint8_t *)(tracer->tags + (uintptr_t)object / MD_BLOCK_BYTES));
}

MD_INLINE bool md_space_contains(const struct md_space *space, const struct md_tracer *tracer,
                                 md_ref object)
{
    return (md_tag_of(tracer, object) & MD_TAG_OWNER_MASK) == space->account.tag;
}

/* Whether the object's block is being evacuated, whichever space it is in. */
MD_INLINE bool md_is_condemned(const struct md_tracer *tracer, md_ref object)
{
    return tracer->moving && !tracer->premarked && (md_tag_of(tracer, object) & MD_TAG_MOVING);
}

MD_INLINE void md_reach(struct md_tracer *tracer, uintptr_t header, size_t bytes)
{
    tracer->has_reached = true;
    tracer->reached_header = header;
    tracer->reached_bytes = bytes;
}

/* True for the one caller that sets the mark. */
MD_INLINE bool md_try_mark(const struct md_tracer *tracer, md_ref object)
{
    if (tracer->parallel)
        return md_table_set(tracer->marks, object);
    return md_table_set_owned(tracer->marks, object);
}

/* Traces an object that stays where it is. */
MD_INLINE md_ref md_mark(struct md_tracer *tracer, md_ref object)
{
    if (tracer->premarked || md_try_mark(tracer, object)) {
        uintptr_t header = MD_BINDING_HEADER(object);
        md_reach(tracer, header, md_object_bytes(object, header));
    }
    return object;
}

/* Traces an object of the large, non-moving or immortal space, or one that is already a copy. */
MD_INLINE md_ref md_common_trace(struct md_tracer *tracer, md_ref object)
{
    if (tracer->moving && !tracer->premarked && (md_tag_of(tracer, object) & MD_TAG_SETTLED))
        return object;
    return md_mark(tracer, object);
}

MD_INLINE md_ref md_allocate_copy(struct md_tracer *tracer, size_t bytes)
{
    uintptr_t copy = tracer->copy_cursor;
    if (md_likely(copy + bytes <= tracer->copy_limit)) {
        tracer->copy_cursor += bytes;
        return (md_ref)copy;
    }
    struct md_worker *worker = tracer->worker;
    worker->copy_window.cursor = copy;
    copy = (uintptr_t)md_worker_allocate(worker, bytes);
    tracer->copy_cursor = worker->copy_window.cursor;
    tracer->copy_limit = worker->copy_window.limit;
    return (md_ref)copy;
}

/* Returns the object's header once this worker alone may decide its fate, or else the forwarding
 * word that another left. Acquire: pairs with the release that ends a claim. */
MD_INLINE uintptr_t md_claim(const struct md_tracer *tracer, md_ref object)
{
    midden_word *word = md_header_of(object);
    uintptr_t header = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    if (!tracer->parallel)
        return header;
    for (unsigned spins = 0;; header = __atomic_load_n(word, __ATOMIC_ACQUIRE)) {
        uintptr_t expected = header;
        if (header == MD_CLAIMED)
            spins = md_spin(spins);
        else if (md_is_forwarding(header) ||
                 __atomic_compare_exchange_n(word, &expected, MD_CLAIMED, false, __ATOMIC_ACQUIRE,
                                             __ATOMIC_RELAXED))
            return header;
    }
}

MD_INLINE bool md_has_stayed(const struct md_tracer *tracer, md_ref object)
{
    return md_unlikely(md_load(tracer->any_stayed)) && md_table_test(tracer->marks, object);
}

/* Traces an object in a condemned block. It is copied if it may move and there is room, and
 * otherwise marked in place. Returns its address either way. */
MD_INLINE md_ref md_evacuate(struct md_tracer *tracer, md_ref object)
{
    /* Another worker may be scanning an object that stays, and must not find it claimed. */
    if (tracer->parallel && md_has_stayed(tracer, object))
        return object;
    uintptr_t header = md_claim(tracer, object);
    if (md_is_forwarding(header))
        return (md_ref)(header - MD_CLAIMED);
    /* An object that stays gets its header back, so only the mark tells a later claimant. */
    if (!md_has_stayed(tracer, object)) {
        size_t bytes = md_object_bytes(object, header);
        bool pinned = tracer->pins && md_table_test(tracer->pins, object);
        md_ref copy = md_likely(!pinned) ? md_allocate_copy(tracer, bytes) : NULL;
        if (md_likely(copy)) {
            md_object_copy(copy, object, header, bytes);
            if (tracer->marks_copies)
                md_table_set_owned(tracer->marks, copy);
            if (MIDDEN_CONSERVATIVE)
                md_table_set_owned(md_tracer_metadata(tracer)->origins[MD_TABLE_STARTS], copy);
            __atomic_store_n(md_header_of(object), (uintptr_t)copy + MD_CLAIMED, __ATOMIC_RELEASE);
            md_reach(tracer, header, bytes);
            return copy;
        }
        if (!md_load(tracer->any_stayed))
            md_store(tracer->any_stayed, true);
        md_try_mark(tracer, object);
        md_reach(tracer, header, bytes);
    }
    if (tracer->parallel)
        __atomic_store_n(md_header_of(object), header, __ATOMIC_RELEASE);
    return object;
}

#endif
