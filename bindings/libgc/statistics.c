/* The heap's totals, in libgc's terms. */
#include "weak.h"

#include <string.h>

/* In the order of libgc's own record of statistics. */
struct usage {
    size_t heap_bytes, free_bytes, unmapped_bytes;
    size_t recent_bytes, earlier_bytes; /* allocated since the last collection, and before it */
    size_t uncollected_bytes, collections, helpers;
};

static size_t earlier_bytes, most_allocated_bytes;

void lg_statistics_note_collection(void) { md_store(&earlier_bytes, lg_heap->allocated_bytes); }

/* What mutators have in stock counts as allocated until a collection takes it back. A program
 * must not see the total fall then. */
static size_t allocated_bytes(void)
{
    if (lg_self.mutator && !lg_self.blocked_top)
        md_mutator_report(lg_self.mutator, 0);
    size_t bytes = md_max(md_load(&lg_heap->allocated_bytes), md_load(&most_allocated_bytes));
    md_store(&most_allocated_bytes, bytes);
    return bytes;
}

static void measure(void *data)
{
    struct usage *usage = data;
    struct md_pool_usage pool = md_pool_usage(&lg_heap->context.pool);
    usage->heap_bytes = md_max(pool.limit_bytes, pool.used_bytes);
    usage->free_bytes = pool.free_bytes;
    MD_FOR_EACH_SPACE (space, &lg_heap->context)
        usage->free_bytes += md_load(&space->reusable_bytes);
    usage->earlier_bytes = md_load(&earlier_bytes);
    usage->recent_bytes = md_less(allocated_bytes(), usage->earlier_bytes);
    usage->uncollected_bytes = GC_non_gc_bytes;
    usage->collections = GC_gc_no;
    usage->helpers = (size_t)GC_parallel;
}

static struct usage usage_now(void)
{
    struct usage usage = {0};
    if (lg_heap)
        lg_query(measure, &usage);
    return usage;
}

LG_EXPORT size_t GC_get_gc_no(void) { return GC_gc_no; }
LG_EXPORT size_t GC_get_heap_size(void) { return usage_now().heap_bytes; }
LG_EXPORT size_t GC_get_obtained_from_os_bytes(void) { return usage_now().heap_bytes; }
LG_EXPORT size_t GC_get_free_bytes(void) { return usage_now().free_bytes; }
LG_EXPORT size_t GC_get_bytes_since_gc(void) { return usage_now().recent_bytes; }

/* Memory that is given back stops being part of the heap. */
LG_EXPORT size_t GC_get_unmapped_bytes(void) { return 0; }

LG_EXPORT size_t GC_get_total_bytes(void)
{
    struct usage usage = usage_now();
    return usage.earlier_bytes + usage.recent_bytes;
}

LG_EXPORT size_t GC_get_memory_use(void)
{
    struct usage usage = usage_now();
    return md_less(usage.heap_bytes, usage.free_bytes);
}

LG_EXPORT void GC_get_heap_usage_safe(size_t *heap_bytes, size_t *free_bytes,
                                      size_t *unmapped_bytes, size_t *recent_bytes,
                                      size_t *total_bytes)
{
    struct usage usage = usage_now();
    size_t *const places[] = {heap_bytes, free_bytes, unmapped_bytes, recent_bytes, total_bytes};
    const size_t figures[] = {usage.heap_bytes, usage.free_bytes, usage.unmapped_bytes,
                              usage.recent_bytes, usage.earlier_bytes + usage.recent_bytes};
    for (size_t i = 0; i < md_count_of(places); i++)
        if (places[i])
            *places[i] = figures[i];
}

/* Returns how much it filled in. The fields past that are all ones, which stands for unknown. */
LG_EXPORT size_t GC_get_prof_stats(void *statistics, size_t bytes)
{
    struct usage usage = usage_now();
    memset(statistics, 0xff, bytes);
    memcpy(statistics, &usage, md_min(bytes, sizeof usage));
    return md_min(bytes, sizeof usage);
}

LG_EXPORT size_t GC_get_prof_stats_unsafe(void *statistics, size_t bytes)
{
    return GC_get_prof_stats(statistics, bytes);
}

static void read_totals(void *stats)
{
    midden_heap_stats(lg_heap, stats, sizeof(struct midden_stats));
}

LG_EXPORT unsigned long GC_get_full_gc_total_time(void)
{
    struct midden_stats stats = {0};
    if (lg_heap)
        lg_query(read_totals, &stats);
    return stats.pause_total_ns / 1000000;
}

LG_EXPORT void GC_dump_named(const char *name)
{
    struct usage usage = usage_now();
    lg_log("%s: %zu collections, heap of %zu bytes with %zu free, %zu bytes allocated, "
           "%zu finalizers, %zu disappearing links\n",
           name ? name : "midden", usage.collections, usage.heap_bytes, usage.free_bytes,
           usage.earlier_bytes + usage.recent_bytes, lg_finalizers_count(), lg_links_count());
}

LG_EXPORT void GC_dump(void) { GC_dump_named(NULL); }
