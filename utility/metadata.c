/* Maps, clears and counts the side tables. */
#include "metadata.h"

#include <string.h>

#define IS_DENSE(name, block_bytes, dense) dense,
static const bool is_dense[] = {MD_TABLES(IS_DENSE)};

void md_metadata_map(struct md_metadata *metadata, enum md_table table)
{
    if (metadata->mapped >> table & 1)
        return;
    size_t share = md_table_block_bytes(table);
    size_t bytes = metadata->bytes / MD_BLOCK_BYTES * share;
    bool huge = metadata->huge_pages && is_dense[table] && bytes > MD_HUGE_PAGE_BYTES;
    void *start = md_map(metadata->mapper, bytes, huge ? MD_HUGE_PAGE_BYTES : 0);
    md_advise_huge_pages(start, bytes, huge);
    metadata->origins[table] = (uintptr_t)start - metadata->base / MD_BLOCK_BYTES * share;
    metadata->mapped |= 1U << table;
}

void md_metadata_clear(const struct md_metadata *metadata, uintptr_t start, size_t bytes)
{
    unsigned tables = md_load(&metadata->used) & ~(1U << MD_TABLE_TAGS);
    for (; tables; tables &= tables - 1) {
        enum md_table table = (enum md_table)md_lowest_bit(tables);
        /* A table too coarse to tell pages apart serves only spaces that hold whole blocks. */
        size_t share = md_table_block_bytes(table);
        size_t first = start / MD_PAGE_BYTES * share / MD_BLOCK_PAGES;
        size_t end = (start + bytes) / MD_PAGE_BYTES * share / MD_BLOCK_PAGES;
        memset((void *)(metadata->origins[table] + first), 0, end - first);
    }
}

size_t md_metadata_bytes(const struct md_metadata *metadata, size_t heap_bytes)
{
    size_t share = 0;
    for (unsigned tables = md_load(&metadata->used); tables; tables &= tables - 1)
        share += md_table_block_bytes((enum md_table)md_lowest_bit(tables));
    return heap_bytes / MD_BLOCK_BYTES * share;
}
