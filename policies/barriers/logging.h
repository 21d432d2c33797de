/* The logging barriers: each field of an old object that is stored to, or each such object, goes
 * into the remembered set once between collections. */
#ifndef MIDDEN_BARRIERS_LOGGING_H
#define MIDDEN_BARRIERS_LOGGING_H

#include <midden/kit/access.h>

MIDDEN_BEGIN_DECLS

void midden_field_barrier_attach(struct md_context *context);
void midden_object_barrier_attach(struct md_context *context);

void midden_log_fields_(struct midden_mutator *mutator, void *slots, size_t count);
void midden_log_slot_(struct midden_mutator *mutator, void *slot);

#define MIDDEN_LOG_WORD_ 1 /* of a mutator's barrier words: where the log's table starts */

/* Reads a table without first testing that the address is in the heap, which would cost four
 * instructions on every store. The mark and log tables are indexed by the address's low bits alone,
 * so a static object reads the bits of some unrelated heap word. At worst it then takes the slow
 * path, which drops any address outside the heap. */
MIDDEN_INLINE unsigned midden_wrapped_byte_(const struct midden_mutator *mutator, uintptr_t table,
                                            const void *address)
{
    uintptr_t offset = (uintptr_t)address & mutator->wrap_mask;
    return __atomic_load_n(midden_table_byte_(table, (void *)offset), __ATOMIC_RELAXED);
}

MIDDEN_INLINE bool midden_wrapped_test_(const struct midden_mutator *mutator, uintptr_t table,
                                        const void *address)
{
    return (midden_wrapped_byte_(mutator, table, address) >> midden_table_bit_(address)) & 1;
}

/* A young object seldom shares its byte of marks with an old one. So the whole byte is tested
 * first, and the object's own bit is picked out only on the way to the slow path. */
MIDDEN_INLINE void midden_log_once_(struct midden_mutator *mutator, void *object, void *unit)
{
    unsigned marks = midden_wrapped_byte_(mutator, mutator->wrapped_marks, object);
    if (__builtin_expect(marks == 0, 1))
        return;
    uintptr_t log = mutator->barrier_words[MIDDEN_LOG_WORD_];
    if (__builtin_expect(!midden_wrapped_test_(mutator, log, unit), 0) &&
        ((marks >> midden_table_bit_(object)) & 1)) {
        midden_barrier_count_slow(mutator);
        midden_remember_slow(mutator, unit);
    }
}

MIDDEN_INLINE void midden_field_barrier(struct midden_mutator *mutator, enum midden_access access,
                                        void *object, void *slot, uintptr_t value)
{
    if (access == MIDDEN_AFTER_STORE ||
        (access == MIDDEN_AFTER_COPY && __builtin_constant_p(value) && value == 1)) {
        midden_log_once_(mutator, object, slot);
    } else if (access == MIDDEN_AFTER_SLOT_STORE && midden_barrier_in_heap(mutator, slot) &&
               !midden_table_test_(mutator->logged, slot)) {
        midden_barrier_count_slow(mutator);
        midden_log_slot_(mutator, slot);
    } else if (access == MIDDEN_AFTER_COPY && midden_barrier_is_old(mutator, object)) {
        midden_barrier_count_slow(mutator);
        midden_log_fields_(mutator, slot, value);
    }
}

MIDDEN_INLINE void midden_object_barrier(struct midden_mutator *mutator, enum midden_access access,
                                         void *object, void *slot, uintptr_t value)
{
    (void)value;
    if (access == MIDDEN_AFTER_STORE || access == MIDDEN_AFTER_COPY) {
        midden_log_once_(mutator, object, object);
    } else if (access == MIDDEN_AFTER_SLOT_STORE && midden_barrier_in_heap(mutator, slot)) {
        midden_barrier_count_slow(mutator);
        midden_log_slot_(mutator, slot);
    }
}

MIDDEN_END_DECLS

#endif
