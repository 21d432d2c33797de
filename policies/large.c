/* Allocates, finds and frees large objects. */
#include "large.h"

#include "census.h"

/* The entry of an object's first page is this and its length in pages. That of each later page
 * is its distance from the first. */
#define FIRST_PAGE (UINT32_C(1) << 31)

static uint32_t *entry_of(const struct md_space *large, uintptr_t address)
{
    return (uint32_t *)md_space_table(large, MD_TABLE_LARGE_PAGES) + address / MD_PAGE_BYTES;
}

void *md_allocator_take_pages(struct md_allocator *allocator, size_t bytes)
{
    struct md_space *space = allocator->space;
    bool zeroed;
    uintptr_t start = md_pool_take_pages(&space->context->pool, &space->account,
                                         md_round_up(bytes, MD_PAGE_BYTES), &zeroed);
    if (start) {
        md_asan_unpoison(start, bytes);
        allocator->handed_bytes += bytes;
        allocator->unzeroed = !zeroed;
    }
    return (void *)start;
}

static void *allocate(struct md_allocator *allocator, size_t bytes)
{
    struct md_space *large = allocator->space;
    size_t pages = md_round_up(bytes, MD_PAGE_BYTES) / MD_PAGE_BYTES;
    void *object = pages < FIRST_PAGE ? md_allocator_take_pages(allocator, bytes) : NULL;
    if (!object)
        return NULL;
    pthread_mutex_lock(&large->lock);
    uint32_t *entries = entry_of(large, (uintptr_t)object);
    entries[0] = FIRST_PAGE | (uint32_t)pages;
    for (uint32_t page = 1; page < pages; page++)
        entries[page] = page;
    /* A neighbour may have put this block on the list that is being swept. */
    if (md_load(&large->context->sweeping))
        md_table_set(md_space_table(large, MD_TABLE_MARKS), object);
    md_block_set_add(&large->blocks, (uintptr_t)object);
    md_block_set_add(&large->touched, (uintptr_t)object);
    pthread_mutex_unlock(&large->lock);
    return object;
}

static void sweep(struct md_space *large, uintptr_t block)
{
    bool has_survivor = false;
    pthread_mutex_lock(&large->lock);
    for (uintptr_t page = block; page < block + MD_BLOCK_BYTES; page += MD_PAGE_BYTES) {
        uint32_t entry = *entry_of(large, page);
        if (!(entry & FIRST_PAGE))
            continue;
        if (md_table_test(md_space_table(large, MD_TABLE_MARKS), (void *)page))
            has_survivor = true;
        else
            md_pool_give(&large->context->pool, &large->account, page,
                         md_large_bytes(large, (md_ref)page));
    }
    if (!has_survivor)
        md_block_set_remove(&large->blocks, block);
    pthread_mutex_unlock(&large->lock);
}

static void count(struct md_space *large, struct midden_space_record *shown)
{
    MD_FOR_EACH_BLOCK (block, &large->blocks)
        for (uintptr_t page = block; page < block + MD_BLOCK_BYTES; page += MD_PAGE_BYTES)
            if ((*entry_of(large, page) & FIRST_PAGE) &&
                md_table_test(md_space_table(large, MD_TABLE_MARKS), (void *)page))
                md_census_keep(large, (md_ref)page, shown);
}

static const struct md_policy policy = {.allocate = allocate, .sweep = sweep, .count = count};

void md_large_init(struct md_space *large, struct md_context *context)
{
    md_space_init(large, context, "large", &policy);
    md_metadata_need(&context->pool.metadata, MD_TABLE_LARGE_PAGES);
}

/* Other spaces may have pages in the same blocks, so the marks go one by one. */
void md_large_prepare(struct md_space *large, const struct md_collection *collection)
{
    if (collection->kind == MD_YOUNG)
        return;
    MD_FOR_EACH_BLOCK (block, &large->blocks)
        for (uintptr_t page = block; page < block + MD_BLOCK_BYTES; page += MD_PAGE_BYTES)
            if (*entry_of(large, page) & FIRST_PAGE)
                md_table_clear(md_space_table(large, MD_TABLE_MARKS), (void *)page);
}

md_ref md_large_find(const struct md_space *large, uintptr_t address)
{
    uint32_t entry = *entry_of(large, address);
    if (entry == 0)
        return NULL;
    size_t distance = entry & FIRST_PAGE ? 0 : entry;
    return (md_ref)(md_round_down(address, MD_PAGE_BYTES) - distance * MD_PAGE_BYTES);
}

size_t md_large_bytes(const struct md_space *large, md_ref object)
{
    return (*entry_of(large, (uintptr_t)object) & ~FIRST_PAGE) * MD_PAGE_BYTES;
}

void md_large_free(struct md_space *large, md_ref object)
{
    pthread_mutex_lock(&large->lock);
    md_pool_give(&large->context->pool, &large->account, (uintptr_t)object,
                 md_large_bytes(large, object));
    pthread_mutex_unlock(&large->lock);
}
