/* What a trace can do with an edge, and with an object: mark it, or evacuate it.
 * This is compiled with the binding, so only a plan's body includes it. */
#ifndef MD_TRACER_H
#define MD_TRACER_H

#include <midden/kit/copier.h>
#include <midden/kit/forwarding.h>
#include <midden/kit/object.h>
#include <midden/kit/space.h>

MIDDEN_BEGIN_DECLS

#define md_assume_(condition) ((condition) ? (void)0 : __builtin_unreachable())

/* A worker's hot state. It lives in a local whose address never escapes, so that the stores of a
 * trace cannot alias it. So pass it only to functions that are MD_INLINE. */
struct md_tracer {
    struct md_context *context;
    uintptr_t policy_words[MD_POLICY_WORDS];
    /* Each is a constant in each copy of the drain. */
    bool moving;   /* the collection has somewhere to copy to */
    bool parallel; /* other workers may be running */
    bool spreads;  /* the collection has a destination 1 */
    bool whitens;  /* it is concurrent marking by white bits, which calls no plan_trace() */
    bool is_root;  /* the object that is being traced is a root's, or is being revived */
    /* Whether the last trace was the first to reach its object, which is then scanned. */
    bool has_reached;
    uintptr_t reached_header;
    size_t reached_bytes;

    /* The core's. */
    void *plan;
    struct md_worker *worker;
    uintptr_t heap_base;
    size_t heap_bytes;
    uintptr_t tags, marks, pins; /* table origins; `pins` is 0 if there are none */
    uintptr_t *top, *end;        /* of the worklist */
    struct md_copier *copiers;
    uintptr_t copy_cursor, copy_limit; /* in place of the first copier's */
    size_t objects, bytes;
    bool watched, marks_copies;
    bool premarked; /* the object in hand was marked as it was pushed */
    bool *any_stayed, *pair_locks;
    bool may_stay; /* there are pins, or this worker knows of `any_stayed` */
    /* In the drain: a ring of objects that have been seen, and whose marks are being fetched. */
    bool delays_marks;
    md_ref *unmarked;
    size_t delayed, tested;
};

/* The side tables of the heap that is being traced. */
MD_INLINE const struct md_metadata *md_tracer_metadata(const struct md_tracer *tracer)
{
    return &tracer->context->metadata;
}

/* The tag of an object's block; see enum md_tag. */
MD_INLINE unsigned md_tag_of(const struct md_tracer *tracer, md_ref object)
{
    /* A plain load can be shared by all the tests of one object. */
    const uint8_t *tag = (const uint8_t *)(tracer->tags + (uintptr_t)object / MD_BLOCK_BYTES);
    return MIDDEN_PLAN_CONCURRENT ? md_load(tag) : *tag;
}

/* Whether an object lies in one of the space's whole blocks. */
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

/* Tells the core that this trace was the first to reach its object, which is then counted and
 * scanned. */
MD_INLINE void md_reach(struct md_tracer *tracer, uintptr_t header, size_t bytes)
{
    tracer->has_reached = true;
    tracer->reached_header = header;
    tracer->reached_bytes = bytes;
}

/* Whether this trace has marked an object, in whichever form it does that. */
MD_INLINE bool md_is_traced(const struct md_tracer *tracer, const void *object)
{
    if (MIDDEN_PLAN_MARKS_BYTES)
        return md_load(md_mark_byte(tracer->marks, (uintptr_t)object)) & MD_BYTE_REACHED;
    return md_table_test(tracer->marks, object) != tracer->whitens;
}

/* Sets a mark with no atomic operation. While one worker has the heap to itself, it does so by the
 * word, which takes fewer instructions than by the byte. True if the mark was clear. */
MD_INLINE bool md_set_own_mark_(const struct md_tracer *tracer, md_ref object)
{
    if (tracer->parallel || MIDDEN_PLAN_CONCURRENT)
        return md_table_set_owned(tracer->marks, object);
    size_t index = md_table_index((uintptr_t)object);
    md_bits *word = md_table_bits(tracer->marks) + index / 64, old = *word;
    if ((old >> (index % 64)) & 1)
        return false;
    *word = old | (md_bits)1 << (index % 64);
    return true;
}

/* Sets an object's mark, atomically if other workers are running. True for the one caller that set
 * it; but with mark bytes, for each of any callers that race. */
MD_INLINE bool md_try_mark(const struct md_tracer *tracer, md_ref object)
{
    if (MIDDEN_PLAN_MARKS_BYTES) {
        uint8_t *byte = md_mark_byte(tracer->marks, (uintptr_t)object), old = md_load(byte);
        if (old & MD_BYTE_REACHED)
            return false;
        md_store(byte, (uint8_t)(old | MD_BYTE_REACHED));
        return true;
    }
    if (tracer->whitens)
        return md_table_take(tracer->marks, object, tracer->parallel);
    if (tracer->parallel)
        return md_table_set(tracer->marks, object);
    return md_set_own_mark_(tracer, object);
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

/* What becomes of an edge that a scan has found. */
enum md_verdict {
    MD_SKIP,        /* nothing: its object needs no tracing */
    MD_LIST_OBJECT, /* its object is marked now, and goes to plan_trace() if that mark was new */
    MD_LIST_SLOT,   /* its object goes to plan_trace() however often it has been there, and the
                       slot gets the result */
};

/* The verdict for a plan that defines no plan_edge(): push the slot if the object is condemned,
 * skip a copy, and otherwise mark and push the object. */
MD_INLINE enum md_verdict md_usual_edge(const struct md_tracer *tracer, md_ref object)
{
    unsigned tag = tracer->moving ? md_tag_of(tracer, object) : 0;
    if (tag & (MD_TAG_MOVING | MD_TAG_SETTLED))
        return tag & MD_TAG_MOVING ? MD_LIST_SLOT : MD_SKIP;
    return MD_LIST_OBJECT;
}

/* How the room for a copy is found without a call. Either is right for any space, but only the one
 * that its policy refills is fast. */
enum md_copy_path { MD_BY_BUMPING, MD_BY_FREE_LIST };

/* Room for a copy in that destination, or NULL for an evacuation failure. */
MD_INLINE md_ref md_allocate_copy(struct md_tracer *tracer, size_t bytes, unsigned destination,
                                  enum md_copy_path path)
{
    struct md_copier *copier = &tracer->copiers[destination];
    uintptr_t cursor = destination ? copier->buffer.cursor : tracer->copy_cursor;
    if (path == MD_BY_FREE_LIST) {
        void **list = &copier->buffer.free_cells[midden_size_class(bytes)];
        midden_word *cell = bytes <= MD_BLOCK_BYTES / 4 ? (midden_word *)*list : NULL;
        if (md_likely(cell)) {
            *list = (void *)*cell;
            md_try_mark(tracer, (md_ref)cell); /* others may be marking its neighbours */
            return (md_ref)cell;
        }
    } else if (destination && md_likely(cursor + bytes <= copier->buffer.limit)) {
        copier->buffer.cursor += bytes;
        return (md_ref)cursor;
    } else if (!destination && md_likely(cursor + bytes <= tracer->copy_limit)) {
        md_assume_(cursor != 0); /* with no buffer, the limit is 0 too */
        tracer->copy_cursor += bytes;
        return (md_ref)cursor;
    }
    copier->buffer.cursor = cursor;
    md_ref copy = (md_ref)md_copier_allocate(copier, bytes);
    if (!destination) {
        tracer->copy_cursor = copier->buffer.cursor;
        tracer->copy_limit = copier->buffer.limit;
    }
    return copy;
}

/* Whether an object in a condemned block has been marked in place, because it is pinned or its
 * evacuation failed. Most collections have none, so a flag is tested before the mark. */
MD_INLINE bool md_has_stayed(const struct md_tracer *tracer, md_ref object)
{
    return md_unlikely(tracer->parallel ? md_load(tracer->any_stayed) : tracer->may_stay) &&
           md_is_traced(tracer, object);
}

/* Marks a new copy. Its mark is clear, and no other worker writes near it. */
MD_INLINE void md_mark_copy_(const struct md_tracer *tracer, md_ref copy)
{
    if (tracer->parallel || MIDDEN_PLAN_CONCURRENT) {
        md_table_set_owned(tracer->marks, copy);
        return;
    }
    size_t index = md_table_index((uintptr_t)copy);
    md_table_bits(tracer->marks)[index / 64] |= (md_bits)1 << (index % 64);
}

/* Gives a copy its mark, if its space marks copies, and its start bit. */
MD_INLINE void md_keep_copy(const struct md_tracer *tracer, md_ref copy, unsigned destination)
{
    if (MIDDEN_PLAN_MARKS_BYTES)
        md_store(md_mark_byte(tracer->marks, (uintptr_t)copy), (uint8_t)MD_BYTE_REACHED);
    else if (destination ? tracer->copiers[destination].allocator.space->marks_copies
                         : tracer->marks_copies)
        md_mark_copy_(tracer, copy);
    if (MIDDEN_RECORDS_STARTS_)
        md_table_set_owned(md_tracer_metadata(tracer)->origins[MD_TABLE_STARTS], copy);
}

/* For the worker that has claimed an object: copies it, and installs the forwarding pointer. If it
 * is pinned or there is no room, marks it in place and returns NULL. */
MD_INLINE md_ref md_copy_claimed(struct md_tracer *tracer, md_ref object, uintptr_t header,
                                 unsigned destination, enum md_copy_path path)
{
    /* An object left in place gets its header back, so only its mark tells a later claimant that it
     * has been traced. */
    if (md_has_stayed(tracer, object))
        return NULL;
    size_t bytes = md_object_bytes(object, header);
    bool pinned =
        md_unlikely(tracer->may_stay) && tracer->pins && md_table_test(tracer->pins, object);
    md_ref copy = md_likely(!pinned) ? md_allocate_copy(tracer, bytes, destination, path) : NULL;
    if (md_likely(copy)) {
        md_assert(!(md_tag_of(tracer, copy) & MD_TAG_MOVING));
        if (tracer->parallel)
            md_object_copy(copy, object, header, bytes);
        else
            md_copy_words((char *)copy, (const char *)object, bytes);
        md_keep_copy(tracer, copy, destination);
        md_forwarding_publish(md_header_of(object), md_binding_forwarding(), copy);
    } else {
        tracer->may_stay = true;
        if (!md_load(tracer->any_stayed))
            md_store(tracer->any_stayed, true);
        md_try_mark(tracer, object);
    }
    md_reach(tracer, header, bytes);
    return copy;
}

/* Claims a pair, which has no header: its first word is a slot. If the pair is left in place,
 * another worker may be updating that slot, and must not find a claim in it. So a pair is claimed
 * by taking one of a set of spin locks, which is returned. Returns NULL for any other object, or if
 * this worker is alone. */
MD_INLINE bool *md_lock_pair(const struct md_tracer *tracer, md_ref object)
{
    if (!MD_HAS_PAIRS || !tracer->parallel)
        return NULL;
    uintptr_t header = md_load(md_header_of(object));
    if (md_is_forwarding(header, md_binding_forwarding()) || !(MIDDEN_BINDING_IS_PAIR(header)))
        return NULL;
    bool *lock = &tracer->pair_locks[(uintptr_t)object / 64 % MD_PAIR_LOCKS];
    md_spin_lock(lock);
    return lock;
}

/* Traces an object in a condemned block. It is copied to that destination of the collection's if
 * it may move and there is room, and otherwise marked in place. Returns its address either way. */
MD_INLINE md_ref md_evacuate_to(struct md_tracer *tracer, md_ref object, unsigned destination,
                                enum md_copy_path path)
{
    /* Another worker may be scanning an object that was left in place, and must not find its header
     * claimed. */
    if (tracer->parallel && md_has_stayed(tracer, object))
        return object;
    bool *lock = md_lock_pair(tracer, object), is_alone = !tracer->parallel || lock;
    uintptr_t header = md_forwarding_claim(md_header_of(object), md_binding_forwarding(), is_alone);
    md_ref copy;
    if (md_is_forwarding(header, md_binding_forwarding())) {
        copy = md_forwarding_address(header, md_binding_forwarding());
    } else if (md_unlikely(!(copy = md_copy_claimed(tracer, object, header, destination, path)))) {
        if (!is_alone)
            md_forwarding_restore(md_header_of(object), header);
        copy = object;
    }
    if (lock)
        md_spin_unlock(lock);
    return copy;
}

/* The same, to the collection's `copy_to`. */
MD_INLINE md_ref md_evacuate(struct md_tracer *tracer, md_ref object)
{
    return md_evacuate_to(tracer, object, 0, MD_BY_BUMPING);
}

MIDDEN_END_DECLS

#endif
