/* Sliding compaction: survivors close up, in the order that they were allocated.
 *
 * The trace marks every word of a live object in the extents table. An object's new address is
 * then a count of the bits before it, so forwarding takes no room in the object. */
#ifndef MD_COMPACT_H
#define MD_COMPACT_H

#include "bump.h"

struct md_compact_space {
    struct md_bump_space bump;
    uintptr_t *order;   /* its blocks, the oldest first; appended to under the lock */
    size_t block_count; /* in that list */
    size_t kept_count;  /* how many of them the survivors will fill */
    uintptr_t top;      /* where they will end */
};

/* Where a block's survivors go. No object may straddle two blocks, so from `split_words` of live
 * data on they go to the start of the next. Addresses count from the heap's base. */
struct md_compact_descriptor {
    uint32_t first_block, second_block;
    uint16_t first_offset_words;
    uint16_t split_words;
};

MD_INLINE struct md_space *md_compact_space(struct md_compact_space *compact)
{
    return &compact->bump.space;
}

void md_compact_init(struct md_compact_space *compact, struct md_context *context);
void md_compact_prepare(struct md_compact_space *compact, const struct md_collection *collection);

/* After the trace, in this order, with every reference relocated between the two. */
void md_compact_assign_addresses(struct md_compact_space *compact);
void md_compact_slide(struct md_compact_space *compact, struct md_collection *collection);

/* The new address of a live object, or of a word in one. */
MD_INLINE md_ref md_compact_destination(const struct md_metadata *metadata, md_ref object)
{
    uintptr_t address = (uintptr_t)object;
    size_t index = md_table_index(address);
    const md_bits *extents = md_table_bits(metadata->origins[MD_TABLE_EXTENTS]);
    const uint16_t *offsets = (const uint16_t *)metadata->origins[MD_TABLE_OFFSETS];
    size_t words =
        offsets[index / 64] + md_bit_count(extents[index / 64] & md_low_bits(index % 64));
    const struct md_compact_descriptor *to = (const struct md_compact_descriptor *)md_metadata_of(
        metadata, MD_TABLE_DESCRIPTORS, address);
    words += words < to->split_words ? to->first_block * MD_BLOCK_WORDS + to->first_offset_words
                                     : to->second_block * MD_BLOCK_WORDS - to->split_words;
    return (md_ref)(metadata->base + words * MD_WORD_BYTES);
}

#endif
