/* Finds, charges and takes back runs of pages. Low addresses and resident pages go first. */
#include "pool.h"

#include <string.h>

#define NONE SIZE_MAX
#define HUGE_PAGE_PAGES (MD_HUGE_PAGE_BYTES / MD_PAGE_BYTES)

void md_pool_init(struct md_pool *pool, struct md_mapper *mapper, size_t max_bytes, bool huge_pages,
                  bool scribbles)
{
    size_t roomy = md_min(4 * max_bytes + 8 * MD_CHUNK_BYTES, md_address_space_limit_bytes() / 4);
    size_t bytes = md_round_up(md_max(roomy, max_bytes + max_bytes / 4), MD_CHUNK_BYTES);
    void *base = md_map(mapper, bytes, MD_CHUNK_BYTES);
    huge_pages = huge_pages && md_huge_pages_available();
    md_advise_huge_pages(base, bytes, huge_pages);
    *pool = (struct md_pool){
        .metadata = {(uintptr_t)base, bytes, .mapper = mapper, .huge_pages = huge_pages},
        .scribbles = scribbles,
        .poisons = scribbles || md_asan_present(),
        .max_bytes = max_bytes,
        .used = md_map(mapper, bytes / MD_PAGE_BYTES / 8, 0),
        .resident = md_map(mapper, bytes / MD_PAGE_BYTES / 8, 0),
    };
    pthread_mutex_init(&pool->lock, NULL);
    md_metadata_need(&pool->metadata, MD_TABLE_TAGS);
}

void md_pool_destroy(struct md_pool *pool)
{
    md_asan_unpoison(pool->metadata.base, pool->extent_bytes);
    pthread_mutex_destroy(&pool->lock);
}

static uintptr_t address_of(const struct md_pool *pool, size_t page)
{
    return pool->metadata.base + page * MD_PAGE_BYTES;
}

/* A search is `warm` if it wants resident pages only. */
static size_t search_end(const struct md_pool *pool, bool warm)
{
    return (warm ? pool->extent_bytes : pool->metadata.bytes) / MD_PAGE_BYTES;
}

/* Which of the 64 pages around `page` the search may take. */
static uint64_t takeable(const struct md_pool *pool, size_t page, bool warm)
{
    uint64_t shunned = page < pool->shunned_end ? pool->shunned[page / 64] : 0;
    return ~(pool->used[page / 64] | shunned) & (warm ? pool->resident[page / 64] : ~UINT64_C(0));
}

/* The first page in [page, end) that the search may take, or may not; else `end`. */
static size_t find_page(const struct md_pool *pool, size_t page, size_t end, bool warm, bool free)
{
    for (; page < end; page = md_round_down(page, 64) + 64) {
        uint64_t word = takeable(pool, page, warm);
        word = (free ? word : ~word) >> (page % 64);
        if (word)
            return md_min(page + md_lowest_bit(word), end);
    }
    return end;
}

static size_t find_block(struct md_pool *pool, bool warm)
{
    size_t end = search_end(pool, warm);
    size_t *page = &pool->first_block[warm];
    for (; *page < end; *page += MD_BLOCK_PAGES) {
        *page = md_round_down(find_page(pool, *page, end, warm, true), MD_BLOCK_PAGES);
        if (*page < end &&
            !((~takeable(pool, *page, warm) >> (*page % 64)) & md_low_bits(MD_BLOCK_PAGES)))
            return *page;
        if (*page == end)
            break;
    }
    return NONE;
}

static size_t find_run_from(const struct md_pool *pool, size_t *page, size_t pages, bool warm)
{
    for (size_t end = search_end(pool, warm);;) {
        *page = find_page(pool, *page, end, warm, true);
        if (*page + pages > end)
            return NONE;
        size_t stop = find_page(pool, *page, *page + pages, warm, false);
        if (stop == *page + pages)
            return *page;
        *page = stop;
    }
}

/* The rovers keep the search from passing the same small gaps again and again. They may skip a
 * gap that would do, so the last try is thorough. */
static size_t find_run(struct md_pool *pool, size_t pages)
{
    size_t rover = md_min(md_highest_bit(pages), MD_POOL_ROVERS - 1);
    size_t page = find_run_from(pool, &pool->rovers[true][rover], pages, true);
    if (page == NONE)
        page = find_run_from(pool, &pool->rovers[false][rover], pages, false);
    size_t start = 0;
    return page != NONE ? page : find_run_from(pool, &start, pages, false);
}

static void rewind_searches(struct md_pool *pool, size_t page)
{
    for (int warm = 0; warm < 2; warm++) {
        pool->first_block[warm] =
            md_min(pool->first_block[warm], md_round_down(page, MD_BLOCK_PAGES));
        for (size_t i = 0; i < MD_POOL_ROVERS; i++)
            pool->rovers[warm][i] = md_min(pool->rovers[warm][i], page);
    }
}

void md_pool_enable_shunning(struct md_pool *pool)
{
    pool->shunned = md_map(pool->metadata.mapper, pool->metadata.bytes / MD_PAGE_BYTES / 8, 0);
}

void md_pool_shun(struct md_pool *pool, uintptr_t address)
{
    size_t page = (address - pool->metadata.base) / MD_PAGE_BYTES;
    if (md_bits_test(pool->shunned, page))
        return;
    __atomic_fetch_or(&pool->shunned[page / 64], UINT64_C(1) << (page % 64), __ATOMIC_RELAXED);
    for (size_t end = md_load(&pool->shunned_end); end <= page;)
        if (__atomic_compare_exchange_n(&pool->shunned_end, &end, md_round_up(page + 1, 64), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
}

/* It writes only where a bit is set, so that the rest of the bitmap costs no memory. */
void md_pool_forgive(struct md_pool *pool)
{
    for (size_t word = 0; word < pool->shunned_end / 64; word++)
        if (pool->shunned[word])
            pool->shunned[word] = 0;
    pool->shunned_end = 0;
    rewind_searches(pool, 0);
}

/* For a block if `pages` is 0. */
static size_t find(struct md_pool *pool, size_t pages)
{
    for (;; md_pool_forgive(pool)) {
        size_t page = pages ? find_run(pool, pages) : find_block(pool, true);
        if (page == NONE && !pages)
            page = find_block(pool, false);
        if (page != NONE || pool->shunned_end == 0)
            return page;
    }
}

/* Gives free pages in [first, end) back to the system, the highest first, until no more than
 * `keep_bytes` are resident. */
static void trim(struct md_pool *pool, size_t first, size_t end, size_t keep_bytes)
{
    size_t unit = md_max(md_system_page_bytes() / MD_PAGE_BYTES, 1);
    size_t shunned_end = pool->shunned_end;
    pool->shunned_end = 0; /* shunned pages go back like any others */
    while (end > first && pool->resident_bytes > keep_bytes) {
        size_t start = md_max(md_round_down(end - 1, HUGE_PAGE_PAGES), first);
        for (size_t page = start; (page = find_page(pool, page, end, true, true)) < end;) {
            size_t stop = find_page(pool, page, end, true, false);
            size_t low = md_round_up(page, unit), high = md_round_down(stop, unit);
            if (low < high && md_decommit(address_of(pool, low), (high - low) * MD_PAGE_BYTES)) {
                md_bits_fill(pool->resident, low, high, false);
                pool->resident_bytes -= (high - low) * MD_PAGE_BYTES;
            }
            page = stop;
        }
        end = start;
    }
    pool->shunned_end = shunned_end;
}

static size_t resident_target_bytes(const struct md_pool *pool)
{
    return md_max(pool->limit_bytes, pool->used_bytes);
}

void md_pool_delay_huge_pages(struct md_pool *pool, size_t bytes)
{
    bytes = md_min(md_round_up(bytes, MD_HUGE_PAGE_BYTES), pool->metadata.bytes);
    md_refuse_huge_pages(pool->metadata.base, bytes);
    pool->small_pages = bytes / MD_PAGE_BYTES;
}

/* Touching a page of an empty huge page brings in the rest. */
static bool faults_huge_page(const struct md_pool *pool, size_t page)
{
    size_t first = md_round_down(page, HUGE_PAGE_PAGES), end = first + HUGE_PAGE_PAGES;
    return pool->metadata.huge_pages && first > 0 && first >= pool->small_pages &&
           md_bits_find(pool->resident, first, end, true) == end;
}

static void make_resident(struct md_pool *pool, size_t first, size_t end)
{
    if (md_bits_find(pool->resident, first, end, false) == end)
        return;
    if (faults_huge_page(pool, first))
        first = md_round_down(first, HUGE_PAGE_PAGES);
    if (faults_huge_page(pool, end - 1))
        end = md_round_up(end, HUGE_PAGE_PAGES);
    pool->resident_bytes +=
        (end - first - md_bits_count(pool->resident, first, end)) * MD_PAGE_BYTES;
    md_bits_fill(pool->resident, first, end, true);
    pool->extent_bytes =
        md_max(pool->extent_bytes, md_round_up(end * MD_PAGE_BYTES, MD_CHUNK_BYTES));
    pool->first_block[true] = md_min(pool->first_block[true], md_round_down(first, MD_BLOCK_PAGES));

    /* The slack spares a heap that is nearly full a system call for every block. */
    size_t target = resident_target_bytes(pool);
    if (pool->resident_bytes > target + target / 32 + MD_HUGE_PAGE_BYTES) {
        trim(pool, md_round_up(end, HUGE_PAGE_PAGES), search_end(pool, true), target);
        trim(pool, 0, md_round_down(first, HUGE_PAGE_PAGES), target);
    }
}

/* The reserve may depend on the account, so it is worked out as it would be afterwards. */
static bool can_afford(struct md_pool *pool, struct md_account *account, size_t bytes,
                       enum md_claimant claimant)
{
    account->held_bytes += bytes;
    size_t reserve = claimant == MD_FOR_MUTATOR ? pool->reserve_bytes(pool->reserve_data) : 0;
    account->held_bytes -= bytes;
    size_t limit = pool->overdrafts ? pool->max_bytes : pool->limit_bytes;
    return pool->used_bytes + bytes + reserve <= limit;
}

static uintptr_t occupy(struct md_pool *pool, struct md_account *account, size_t page, size_t bytes,
                        unsigned tag)
{
    md_bits_fill(pool->used, page, page + bytes / MD_PAGE_BYTES, true);
    account->held_bytes += bytes;
    pool->used_bytes += bytes;
    pool->peak_bytes = md_max(pool->peak_bytes, pool->used_bytes);
    make_resident(pool, page, page + bytes / MD_PAGE_BYTES);
    uintptr_t start = address_of(pool, page);
    for (uintptr_t block = md_round_down(start, MD_BLOCK_BYTES); block < start + bytes;
         block += MD_BLOCK_BYTES)
        md_block_set_tag(&pool->metadata, block, tag);
    return start;
}

uintptr_t md_pool_take_block(struct md_pool *pool, struct md_account *account,
                             enum md_claimant claimant)
{
    uintptr_t block = 0;
    pthread_mutex_lock(&pool->lock);
    if (can_afford(pool, account, MD_BLOCK_BYTES, claimant)) {
        size_t page = find(pool, 0);
        if (page != NONE)
            block = occupy(pool, account, page, MD_BLOCK_BYTES, account->tag);
    }
    pthread_mutex_unlock(&pool->lock);
    return block;
}

uintptr_t md_pool_take_pages(struct md_pool *pool, struct md_account *account, size_t bytes,
                             bool *zeroed)
{
    uintptr_t start = 0;
    size_t pages = bytes / MD_PAGE_BYTES;
    pthread_mutex_lock(&pool->lock);
    size_t page = can_afford(pool, account, bytes, MD_FOR_MUTATOR) ? find(pool, pages) : NONE;
    if (page != NONE) {
        *zeroed = md_bits_find(pool->resident, page, page + pages, true) == page + pages;
        start = occupy(pool, account, page, bytes, MD_TAG_PAGES);
    }
    pthread_mutex_unlock(&pool->lock);
    return start;
}

void md_pool_poison(const struct md_pool *pool, uintptr_t start, size_t bytes)
{
    if (pool->scribbles) {
        md_asan_unpoison(start, bytes);
        memset((void *)start, MD_POISON_BYTE, bytes);
    }
    md_asan_poison(start, bytes);
}

void md_pool_give(struct md_pool *pool, struct md_account *account, uintptr_t start, size_t bytes)
{
    md_metadata_clear(&pool->metadata, start, bytes);
    md_pool_poison(pool, start, bytes);
    size_t first = (start - pool->metadata.base) / MD_PAGE_BYTES;
    size_t end = first + bytes / MD_PAGE_BYTES;
    pthread_mutex_lock(&pool->lock);
    md_bits_fill(pool->used, first, end, false);
    account->held_bytes -= bytes;
    pool->used_bytes -= bytes;
    for (size_t page = md_round_down(first, MD_BLOCK_PAGES); page < end; page += MD_BLOCK_PAGES)
        if (md_bits_find(pool->used, page, page + MD_BLOCK_PAGES, true) == page + MD_BLOCK_PAGES)
            md_block_set_tag(&pool->metadata, address_of(pool, page), MD_TAG_FREE);
    rewind_searches(pool, first);
    pthread_mutex_unlock(&pool->lock);
}

void md_pool_set_limit(struct md_pool *pool, size_t limit_bytes)
{
    pthread_mutex_lock(&pool->lock);
    bool shrinks = limit_bytes < pool->limit_bytes;
    md_store(&pool->limit_bytes, md_min(limit_bytes, pool->max_bytes));
    /* A limit that merely wavers should not cost page faults. */
    size_t target = resident_target_bytes(pool);
    if (shrinks && pool->resident_bytes > target + target / 4)
        trim(pool, 0, search_end(pool, true), target);
    pthread_mutex_unlock(&pool->lock);
}

void md_pool_allow_overdraft(struct md_pool *pool, bool allowed)
{
    pthread_mutex_lock(&pool->lock);
    md_require(allowed || pool->overdrafts > 0, "collection was not disabled");
    md_store(&pool->overdrafts, allowed ? pool->overdrafts + 1 : pool->overdrafts - 1);
    pthread_mutex_unlock(&pool->lock);
}

void md_pool_return_free_pages(struct md_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    trim(pool, 0, search_end(pool, true), 0);
    pthread_mutex_unlock(&pool->lock);
}

struct md_pool_usage md_pool_usage(struct md_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t reserve = pool->reserve_bytes(pool->reserve_data);
    struct md_pool_usage usage = {
        .limit_bytes = pool->limit_bytes,
        .used_bytes = pool->used_bytes,
        .reserve_bytes = reserve,
        .free_bytes = md_less(pool->limit_bytes, pool->used_bytes + reserve),
        .peak_bytes = pool->peak_bytes,
        .extent_bytes = pool->extent_bytes,
    };
    pthread_mutex_unlock(&pool->lock);
    return usage;
}
