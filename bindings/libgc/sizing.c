/* Turns libgc's ways to size the heap into Midden's options. Where both speak, Midden's win. */
#include "threads.h"

#include <midden/options.h>

#include <stdlib.h>

/* Most programs on libgc are small, and expect a collector that starts small. */
#define DEFAULT_FLOOR_BYTES (8 * MD_MIB)

/* Below this, what huge pages round up to is a large share of the heap, and they gain little. */
#define SMALL_PAGED_BYTES (32 * MD_MIB)

static size_t floor_bytes;   /* the limit does not fall below this */
static size_t ceiling_bytes; /* what the heap was made for */
static size_t wanted_max_bytes;
static size_t due_bytes;
static double given_ratio; /* the option as the divisor set it, or 0 if the user then changed it */

/* By libgc's documented rule, the room is twice the live bytes, and the roots, over the divisor. */
static size_t divisor(void) { return md_max(GC_free_space_divisor, 1); }
static double ratio_of_divisor(void) { return 1 + 2.0 / (double)divisor(); }

static size_t size_variable(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    struct midden_error error;
    if (text && !midden_parse_size(text, &otherwise, &error))
        lg_refuse("%s: %s", name, error.message);
    return otherwise;
}

void lg_sizing_read_environment(struct midden_options *options)
{
    floor_bytes = size_variable("GC_INITIAL_HEAP_SIZE", DEFAULT_FLOOR_BYTES);
    wanted_max_bytes = size_variable("GC_MAXIMUM_HEAP_SIZE", wanted_max_bytes);
    GC_free_space_divisor = lg_count_variable("GC_FREE_SPACE_DIVISOR", GC_free_space_divisor);
    options->heap_ratio = given_ratio = ratio_of_divisor();
}

void lg_sizing_choose(struct midden_options *options)
{
    if (options->heap_ratio != given_ratio)
        given_ratio = 0;
    if (options->heap_bytes || options->heap_max_bytes)
        wanted_max_bytes = 0;
    else if (!options->heap_min_bytes && wanted_max_bytes)
        floor_bytes = md_min(floor_bytes, wanted_max_bytes);
    if (!options->heap_bytes && !options->heap_min_bytes)
        options->heap_min_bytes = md_max(
            md_min(floor_bytes, options->heap_max_bytes ? options->heap_max_bytes : SIZE_MAX),
            MD_BLOCK_BYTES);
}

/* A program may raise its maximum later, so the heap's address range does not depend on it. */
static void apply_max(void)
{
    struct md_pool *pool = &lg_heap->context.pool;
    if (lg_heap->context.options.sizing == MD_SIZING_FIXED)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->max_bytes = wanted_max_bytes ? md_min(wanted_max_bytes, ceiling_bytes) : ceiling_bytes;
    pthread_mutex_unlock(&pool->lock);
    md_pool_set_limit(pool, md_pool_usage(pool).limit_bytes);
}

void lg_sizing_start(void)
{
    md_pool_delay_huge_pages(&lg_heap->context.pool, SMALL_PAGED_BYTES);
    lg_heap->sizer.counts_holes = given_ratio != 0;
    floor_bytes = lg_heap->context.options.heap_min_bytes;
    ceiling_bytes = lg_heap->context.options.heap_max_bytes;
    apply_max();
}

/* Roots take time to scan as live objects do, so many of them call for a larger heap too. */
void lg_sizing_prepare(size_t root_bytes)
{
    struct midden_options *options = &lg_heap->context.options;
    size_t live_bytes = 1;
    for (unsigned i = 0; i < lg_heap->helpers.count; i++)
        live_bytes += lg_heap->workers[i].counts.bytes;
    md_store(&due_bytes, (2 * live_bytes + root_bytes) / divisor());
    if (options->sizing == MD_SIZING_FIXED || given_ratio == 0)
        return;
    options->heap_ratio = GC_dont_expand ? 1 : 1 + (double)due_bytes / (double)live_bytes;
    options->heap_min_bytes =
        md_max(floor_bytes, GC_dont_expand ? lg_heap->context.pool.limit_bytes : 0);
}

size_t lg_sizing_due_bytes(void) { return md_max(md_load(&due_bytes), MD_MIB); }

LG_EXPORT void GC_set_max_heap_size(size_t bytes)
{
    wanted_max_bytes = bytes;
    if (!lg_heap)
        return;
    lg_lock();
    apply_max();
    lg_unlock();
}

LG_EXPORT int GC_expand_hp(size_t bytes)
{
    lg_lock();
    struct md_pool *pool = &lg_heap->context.pool;
    size_t limit_bytes = md_pool_usage(pool).limit_bytes;
    bool fits = bytes <= pool->max_bytes - limit_bytes;
    if (fits) {
        floor_bytes += bytes;
        lg_heap->context.options.heap_min_bytes = floor_bytes;
        md_pool_set_limit(pool, md_round_up(limit_bytes + bytes, MD_BLOCK_BYTES));
    }
    lg_unlock();
    return fits;
}
