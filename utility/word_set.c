/* A set of heap addresses. An adder sets the bit and then lists the block; a taker unlists the
 * block and then reads the bits. Both are sequentially consistent, so no bit goes unseen. */
#include "word_set.h"

#include <string.h>

void md_word_set_init(struct md_word_set *set, struct md_metadata *metadata, enum md_table table)
{
    *set = (struct md_word_set){.metadata = metadata, .table = table};
    md_metadata_map(metadata, table);
    md_block_set_init(&set->blocks, metadata);
}

static void list_block(struct md_word_set *set, uintptr_t block)
{
    if (md_block_set_add(&set->blocks, block))
        md_add(&set->block_count, 1);
}

void md_word_set_add_range(struct md_word_set *set, const void *first, size_t count)
{
    md_metadata_use(set->metadata, set->table);
    md_bits *bits = md_table_bits(set->metadata->origins[set->table]);
    size_t index = md_table_index((uintptr_t)first);
    for (size_t end = index + count; index < end; index = md_round_down(index, 64) + 64) {
        __atomic_fetch_or(&bits[index / 64], md_low_bits(end - index) << (index % 64),
                          __ATOMIC_SEQ_CST);
        list_block(set, index * MD_WORD_BYTES);
    }
}

void md_word_set_add(struct md_word_set *set, const void *address)
{
    md_word_set_add_range(set, address, 1);
}

static size_t take_from_block(struct md_word_set *set, uintptr_t block, uintptr_t *out,
                              size_t capacity)
{
    md_bits *bits = md_metadata_of(set->metadata, set->table, block);
    size_t count = 0;
    for (size_t i = 0; i < MD_BLOCK_WORDS / 64; i++) {
        if (!__atomic_load_n(&bits[i], __ATOMIC_SEQ_CST))
            continue;
        uint64_t word = __atomic_exchange_n(&bits[i], 0, __ATOMIC_SEQ_CST);
        for (; word && count < capacity; word &= word - 1)
            out[count++] = block + (i * 64 + md_lowest_bit(word)) * MD_WORD_BYTES;
        if (count == capacity) {
            __atomic_fetch_or(&bits[i], word, __ATOMIC_SEQ_CST);
            list_block(set, block);
            break;
        }
    }
    return count;
}

size_t md_word_set_take(struct md_word_set *set, uintptr_t *out, size_t capacity)
{
    size_t count = 0;
    while (count < capacity && !md_word_set_is_empty(set)) {
        uintptr_t block = md_block_set_take(&set->blocks);
        if (!block)
            break;
        md_add(&set->block_count, (size_t)-1);
        count += take_from_block(set, block, out + count, capacity - count);
    }
    return count;
}

void md_word_set_clear(struct md_word_set *set)
{
    if (md_word_set_is_empty(set))
        return;
    MD_FOR_EACH_BLOCK (block, &set->blocks)
        memset(md_metadata_of(set->metadata, set->table, block), 0, MD_BIT_TABLE_BYTES);
    md_block_set_clear(&set->blocks);
    set->block_count = 0;
}
