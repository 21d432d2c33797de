/* Bitmaps and bit tables, against the same operations done a bit at a time. */
#include "tests/support/units.h"

#include <string.h>

enum { WORDS = 3, BITS = 64 * WORDS };

static bool bit(const md_bits *bits, size_t index) { return bits[index / 64] >> index % 64 & 1; }

/* Words that are empty, full, sparse, dense or even. */
static void scramble(md_bits *bits)
{
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t one = UINT64_C(1) << random_below(64);
        uint64_t kinds[] = {0, ~UINT64_C(0), one, ~one, random_word()};
        bits[i] = kinds[random_below(md_count_of(kinds))];
    }
}

#define FOR_EACH_RANGE(from, end)                                                                  \
    for (size_t from = 0; (from) <= BITS; (from)++)                                                \
        for (size_t end = from; (end) <= BITS; (end)++)

Test(bits, searches_and_counts_are_right_in_every_range)
{
    md_bits bits[WORDS];
    FOR_EACH_RANGE(from, end)
    {
        scramble(bits);
        size_t first[2] = {end, end}, last = end, count = 0;
        for (size_t i = from; i < end; i++) {
            first[bit(bits, i)] = md_min(first[bit(bits, i)], i);
            last = bit(bits, i) ? i : last;
            count += bit(bits, i);
        }
        REQUIRE(md_bits_find(bits, from, end, false) == first[0]);
        REQUIRE(md_bits_find(bits, from, end, true) == first[1]);
        REQUIRE(md_bits_find_last(bits, from, end) == last);
        REQUIRE(md_bits_count(bits, from, end) == count);
    }
}

Test(bits, a_fill_changes_its_range_and_nothing_else)
{
    md_bits before[WORDS], bits[WORDS];
    FOR_EACH_RANGE(from, end)
    {
        scramble(before);
        memcpy(bits, before, sizeof bits);
        bool value = random_below(2);
        md_bits_fill(bits, from, end, value);
        for (size_t i = 0; i < BITS; i++)
            REQUIRE(md_bits_test(bits, i) == (i >= from && i < end ? value : bit(before, i)));
    }
}

/* The origin of a table whose bit 0 stands for the address START. */
#define START (1000 * MD_CHUNK_BYTES)
static uintptr_t table_of(md_bits *bits) { return (uintptr_t)bits - START / MD_WORD_BYTES / 8; }
static uintptr_t address_of(size_t index) { return START + index * MD_WORD_BYTES; }

Test(bits, a_range_of_a_table_is_set_alike_whether_or_not_it_is_shared)
{
    md_bits before[WORDS], bits[WORDS];
    FOR_EACH_RANGE(from, end)
    {
        scramble(before);
        memcpy(bits, before, sizeof bits);
        md_table_set_range(table_of(bits), address_of(from), (end - from) * MD_WORD_BYTES,
                           random_below(2));
        for (size_t i = 0; i < BITS; i++)
            REQUIRE(bit(bits, i) == ((i >= from && i < end) || bit(before, i)));
    }
}

Test(bits, only_the_call_that_sets_a_bit_of_a_table_says_so)
{
    md_bits bits[WORDS] = {0};
    bool model[BITS] = {0};
    uintptr_t table = table_of(bits);
    for (int step = 0; step < 5000; step++) {
        size_t index = random_below(BITS), operation = random_below(3);
        const void *address = (const void *)address_of(index);
        if (operation == 0)
            md_table_clear(table, address);
        else if (operation == 1)
            REQUIRE(md_table_set(table, address) == !model[index]);
        else
            REQUIRE(md_table_set_owned(table, address) == !model[index]);
        model[index] = operation != 0;
        for (size_t i = 0; i < BITS; i++)
            REQUIRE(md_table_test(table, (const void *)address_of(i)) == model[i]);
    }
}

Test(bits, a_loop_visits_the_set_addresses_of_its_range_in_order)
{
    md_bits bits[WORDS] = {UINT64_C(1) << 63 | 0x9, 1, UINT64_C(1) << 63 | 0x10};
    const size_t expected[] = {3, 63, 64, 132};
    size_t count = 0;
    MD_FOR_EACH_BIT (address, table_of(bits), address_of(1), address_of(BITS - 1))
        REQUIRE(count < md_count_of(expected) && address == address_of(expected[count++]));
    REQUIRE(count == md_count_of(expected));
}
