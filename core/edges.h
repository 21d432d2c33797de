/* What a trace does with one edge: reads its slot, pushes it on the worklist, and points it at a
 * copy. */
#ifndef MD_EDGES_H
#define MD_EDGES_H

#include "plan_ops.h"

#include <midden/kit/tracer.h>

/* How many distant objects wait for their marks to be fetched, and what counts as distant. */
#define MD_MARK_DELAY 32
#define MD_NEAR_BYTES ((MIDDEN_PLAN_MARKS_BYTES ? 16 : 512) * MD_KIB)

/* Firmer than md_likely(), so that the registers go to the drain's usual path. */
#define md_nearly_always(condition) __builtin_expect_with_probability(!!(condition), 1, 0.99)

MD_INLINE struct plan *md_plan_of(const struct md_tracer *tracer)
{
    return (struct plan *)tracer->plan;
}

/* Whether the plan's concurrent cycles mark by white bits; and whether the trace in hand does. */
#define MD_HAS_WHITE_BITS (MIDDEN_PLAN_GENERATIONAL && MIDDEN_PLAN_CONCURRENT)

MD_INLINE bool md_is_whitening(const struct md_worker *worker)
{
    return MD_HAS_WHITE_BITS && worker->trace->context->mark_form == MD_WHITE_BITS;
}

MD_INLINE void md_tracer_load(struct md_tracer *tracer, struct md_worker *worker, bool moving,
                              bool parallel)
{
    const struct md_copier *copier = &worker->copiers[0];
    tracer->worker = worker;
    tracer->context = worker->trace->context;
    tracer->plan = tracer->context->plan;
    const struct md_metadata *metadata = md_tracer_metadata(tracer);
    tracer->heap_base = metadata->base;
    tracer->heap_bytes = metadata->bytes;
    tracer->tags = metadata->origins[MD_TABLE_TAGS];
    tracer->whitens = !moving && md_is_whitening(worker);
    tracer->marks = metadata->origins[MIDDEN_PLAN_MARKS_BYTES ? MD_TABLE_MARK_BYTES
                                      : tracer->whitens       ? MD_TABLE_WHITE
                                                              : MD_TABLE_MARKS];
    tracer->pins =
        md_metadata_is_used(metadata, MD_TABLE_PINS) ? metadata->origins[MD_TABLE_PINS] : 0;
    /* One by one, since a loop or a memcpy() would keep the tracer out of registers. */
    tracer->policy_words[0] = metadata->policy_words[0];
    tracer->policy_words[1] = metadata->policy_words[1];
    tracer->policy_words[2] = metadata->policy_words[2];
    tracer->policy_words[3] = metadata->policy_words[3];
    tracer->top = worker->list.top;
    tracer->end = worker->list.end;
    tracer->copiers = worker->copiers;
    tracer->copy_cursor = copier->buffer.cursor;
    tracer->copy_limit = copier->buffer.limit;
    tracer->objects = tracer->bytes = 0;
    tracer->moving = moving;
    tracer->parallel = parallel;
    tracer->spreads = moving && tracer->context->collection.also_copy_to[1];
    tracer->watched = worker->trace->watch != NULL;
    tracer->premarked = tracer->delays_marks = tracer->is_root = false;
    tracer->any_stayed = &worker->trace->any_stayed;
    tracer->may_stay = tracer->pins || md_load(tracer->any_stayed);
    tracer->pair_locks = MD_HAS_PAIRS ? worker->trace->pair_locks : NULL;
    tracer->unmarked = NULL;
    tracer->delayed = tracer->tested = 0;
    tracer->marks_copies = copier->allocator.space && copier->allocator.space->marks_copies;
    tracer->has_reached = false;
    tracer->reached_header = tracer->reached_bytes = 0;
}

/* Writes the tracer's cached state back to its worker. Call it before anything reads the worker. */
MD_INLINE void md_tracer_save(const struct md_tracer *tracer)
{
    struct md_worker *worker = tracer->worker;
    worker->list.top = tracer->top;
    worker->copiers[0].buffer.cursor = tracer->copy_cursor;
    worker->counts.objects += tracer->objects;
    worker->counts.bytes += tracer->bytes;
}

/* A stray is a slot that a word set has no bit for: it lies outside the heap, or carries a kind. A
 * binding with strays may also have one slot given to two workers, so its slots are read and
 * written atomically. */
#define MD_HAS_STRAYS (MD_HAS_KINDS || MD_HAS_UNBARRIERED)

/* Whether two workers may be at one slot at once, so that it must be read and written atomically.
 */
#define MD_SHARES_SLOTS (MD_HAS_STRAYS || MD_HAS_PAIRS || MIDDEN_PLAN_MARKS_BYTES)

/* Lets the compiler drop the cases that the binding has no use for. */
MD_INLINE enum midden_slot_kind md_kind_of(md_slot slot)
{
    enum midden_slot_kind kind = MD_HAS_KINDS ? md_slot_kind(slot) : MIDDEN_VALUE;
    return (enum midden_slot_kind)(kind & (MIDDEN_BINDING_SLOT_KINDS));
}

MD_INLINE void *md_place_of(md_slot slot) { return MD_HAS_KINDS ? md_slot_place(slot) : slot; }

/* During concurrent marking this acquire pairs with the release in midden_write(). So a marker that
 * sees a reference to a new object also sees that it was allocated black. */
MD_INLINE uintptr_t md_slot_load(enum midden_slot_kind kind, const void *place)
{
    if (MIDDEN_PLAN_CONCURRENT || MD_SHARES_SLOTS)
        return md_bits_load(kind, place);
    return md_load((const midden_word *)place);
}

MD_INLINE uintptr_t md_address_in(const struct md_tracer *tracer, enum midden_slot_kind kind,
                                  uintptr_t bits)
{
    return kind == MIDDEN_VALUE ? md_decode(bits) : md_bits_address(kind, bits, tracer->heap_base);
}

/* How far into its object a slot's address in the heap lies. */
MD_INLINE size_t md_inner_bytes(const struct md_tracer *tracer, enum midden_slot_kind kind,
                                uintptr_t address)
{
    if (kind == MIDDEN_INTERIOR_POINTER)
        return address - (uintptr_t)md_object_around(tracer->context, address);
    return kind == MIDDEN_VALUE ? md_interior_bytes(address) : 0;
}

/* Points a slot that held `bits` at a new address. */
MD_INLINE void md_slot_update(const struct md_tracer *tracer, enum midden_slot_kind kind,
                              void *place, uintptr_t bits, uintptr_t address)
{
    bits = kind == MIDDEN_VALUE ? md_encode(bits, (md_ref)address)
                                : md_address_bits(kind, address, tracer->heap_base);
    if (MD_SHARES_SLOTS)
        md_bits_store(kind, place, bits);
    else
        *(midden_word *)place = bits;
}

MD_INLINE bool md_is_in_heap(const struct md_tracer *tracer, uintptr_t address)
{
    return address - tracer->heap_base < tracer->heap_bytes;
}

/* Calls plan_updated() with the aligned word that holds the slot, unless that is outside the
 * heap. */
MD_INLINE void md_report_update(struct md_tracer *tracer, void *place, md_ref now)
{
    uintptr_t word =
        MD_HAS_KINDS ? md_round_down((uintptr_t)place, MD_WORD_BYTES) : (uintptr_t)place;
    if (!MD_HAS_UNBARRIERED || md_is_in_heap(tracer, word))
        plan_updated(md_plan_of(tracer), tracer, (md_slot)word, now);
}

/* A marked object is live and will not move, whatever space it is in. */
MD_INLINE bool md_needs_trace(const struct md_tracer *tracer, enum midden_slot_kind kind,
                              const void *place)
{
    uintptr_t address = md_address_in(tracer, kind, md_slot_load(kind, place));
    if (!md_is_in_heap(tracer, address))
        return false;
    /* To read the header is likely to miss the cache, so the mark comes first. */
    if (kind == MIDDEN_VALUE && !tracer->whitens && md_is_traced(tracer, (void *)address))
        return false;
    size_t inner_bytes = md_inner_bytes(tracer, kind, address);
    return (kind == MIDDEN_VALUE && !inner_bytes && !tracer->whitens) ||
           !md_is_traced(tracer, (void *)(address - inner_bytes));
}

/* Calls plan_weak_edge() for a weak slot or a key whose object needs no tracing. */
MD_INLINE void md_report_weak(struct md_tracer *tracer, enum midden_slot_kind kind, md_slot slot)
{
    uintptr_t address = md_address_in(tracer, kind, md_slot_load(kind, slot));
    if (md_is_in_heap(tracer, address))
        plan_weak_edge(md_plan_of(tracer), tracer, slot,
                       (md_ref)(address - md_inner_bytes(tracer, kind, address)));
}

MD_INLINE void md_list_in(struct md_word_set *set, enum midden_slot_kind kind, const void *place)
{
    if (MD_HAS_STRAYS)
        md_word_set_add_any(set, md_slot_of_kind(place, kind));
    else
        md_word_set_add(set, place);
}

MD_INLINE void md_push(struct md_tracer *tracer, md_entry entry)
{
    if (md_unlikely(tracer->top == tracer->end))
        tracer->top = md_closure_make_room(tracer->worker, tracer->top);
    *tracer->top++ = entry;
}

MD_INLINE void md_mark_and_push(struct md_tracer *tracer, md_ref object)
{
    if (md_try_mark(tracer, object))
        md_push(tracer, (md_entry)object);
}

/* Whether values wait in the ring as they are, and are decoded only as they leave it. */
MD_INLINE bool md_decodes_late(const struct md_tracer *tracer)
{
    return MD_DECODES_BY_TABLE && tracer->delays_marks && !tracer->moving &&
           !MD_PLAN_JUDGES_EDGES && !MD_HAS_KINDS && !MD_HAS_INTERIORS;
}

MD_INLINE void md_mark_delayed(struct md_tracer *tracer, md_ref delayed)
{
    if (!md_decodes_late(tracer) || (delayed = (md_ref)md_decode((uintptr_t)delayed)))
        md_mark_and_push(tracer, delayed);
}

/* Prefetches an object's mark, and puts it in the ring in place of the oldest, or of NULL. */
MD_INLINE md_ref md_delay(struct md_tracer *tracer, md_ref object)
{
    __builtin_prefetch(MIDDEN_PLAN_MARKS_BYTES ? md_mark_byte(tracer->marks, (uintptr_t)object)
                                               : md_table_byte(tracer->marks, object));
    md_ref *place = &tracer->unmarked[tracer->delayed++ % MD_MARK_DELAY], oldest = *place;
    *place = object;
    return oldest;
}

/* Takes the oldest object out of the ring of those that wait to be marked. False if it is empty. */
MD_INLINE bool md_mark_oldest(struct md_tracer *tracer)
{
    if (tracer->tested == tracer->delayed)
        return false;
    tracer->tested = md_max(tracer->tested, md_less(tracer->delayed, MD_MARK_DELAY));
    md_ref *place = &tracer->unmarked[tracer->tested++ % MD_MARK_DELAY], object = *place;
    *place = NULL;
    md_mark_delayed(tracer, object);
    return true;
}

/* To decode a value at once would often miss the cache in the binding's table, and then in the
 * marks. */
MD_INLINE void md_push_undecoded(struct md_tracer *tracer, md_slot slot)
{
    md_ref value = (md_ref)md_slot_load(MIDDEN_VALUE, slot);
    if (!md_is_in_heap(tracer, (uintptr_t)value))
        return;
    __builtin_prefetch(MD_BINDING_DECODING_ENTRY((uintptr_t)value));
    if ((value = md_delay(tracer, value)))
        md_mark_delayed(tracer, value);
}

MD_INLINE void md_push_slot(struct md_tracer *tracer, enum midden_slot_kind kind, md_slot slot)
{
    if (md_decodes_late(tracer)) {
        md_push_undecoded(tracer, slot);
        return;
    }
    md_ref object = (md_ref)md_address_in(tracer, kind, md_slot_load(kind, slot));
    if (!md_is_in_heap(tracer, (uintptr_t)object))
        return;
    /* Finding the object around an inner header means reading that header, which is the cache miss
     * that the prefetch ring exists to hide. So the drain normally marks and pushes the inner
     * address as if it were an object. md_follow() finds out later, clears that mark, and pushes
     * the real object.
     *
     * The address is resolved at once where the false mark could do harm: when the plan judges each
     * edge, or when another worker may search the marks for the holder of a logged word. With white
     * bits it would pass for an object that has been reached. Where no false marks are made, a bit
     * in the table shows without that miss that the address is an object's. */
    bool is_object = MD_HAS_INTERIORS && kind == MIDDEN_VALUE && !MIDDEN_PLAN_MARKS_BYTES &&
                     (MD_PLAN_JUDGES_EDGES || tracer->whitens) &&
                     md_table_test(tracer->marks, object);
    if (!is_object && (kind != MIDDEN_VALUE || !tracer->delays_marks || MD_PLAN_JUDGES_EDGES ||
                       tracer->whitens || (MIDDEN_PLAN_GENERATIONAL && MD_HAS_STRAYS)))
        object = (md_ref)((uintptr_t)object - md_inner_bytes(tracer, kind, (uintptr_t)object));
    enum md_verdict verdict = plan_edge(md_plan_of(tracer), tracer, slot, object);
    if (verdict != MD_LIST_OBJECT) {
        if (MIDDEN_PLAN_GENERATIONAL && verdict == MD_LIST_SLOT)
            __builtin_prefetch(md_header_of(object));
        if (verdict == MD_LIST_SLOT)
            md_push(tracer, (md_entry)md_slot_of_kind(slot, kind) + MD_ENTRY_SLOT);
        return;
    }
    /* The mark bit of a distant object is unlikely to be in the cache. So it is prefetched, the
     * object waits in a ring, and the oldest object in that ring is marked in its place. */
    if (tracer->delays_marks && ((uintptr_t)object ^ (uintptr_t)slot) >= MD_NEAR_BYTES &&
        !(object = md_delay(tracer, object)))
        return;
    md_mark_and_push(tracer, object);
}

#endif
