/* The names that a result gives to the heap's statistics. */
#include "stats.h"

/* clang-format off */
#define LEVEL(name) {#name, offsetof(struct midden_stats, name), false}
#define TOTAL(name) {#name, offsetof(struct midden_stats, name), true}
/* clang-format on */
static const struct stat_field {
    const char *name;
    size_t offset;
    bool is_total;
} stat_fields[] = {
    LEVEL(heap_bytes),          LEVEL(used_bytes),         LEVEL(reserve_bytes),
    LEVEL(free_bytes),          LEVEL(peak_heap_bytes),    LEVEL(metadata_bytes),
    TOTAL(allocated_bytes),     TOTAL(copied_bytes),       TOTAL(promoted_bytes),
    TOTAL(marked_objects),      TOTAL(marked_bytes),       TOTAL(collections),
    TOTAL(young_collections),   TOTAL(defrag_collections), TOTAL(concurrent_collections),
    TOTAL(concurrent_failures), TOTAL(collector_cpu_ns),   TOTAL(remembered),
    TOTAL(ephemeron_visits),    TOTAL(failed_allocations),
};

static uint64_t stat_at(const struct midden_stats *stats, const struct stat_field *field)
{
    return *(const uint64_t *)((const char *)stats + field->offset);
}

void stats_report(json_t *result, const struct midden_stats *end, const struct midden_stats *begin)
{
    for (size_t i = 0; i < COUNT_OF(stat_fields); i++) {
        const struct stat_field *field = &stat_fields[i];
        uint64_t figure = stat_at(end, field), before = begin ? stat_at(begin, field) : 0;
        if (field->is_total && figure != MIDDEN_ABSENT && before != MIDDEN_ABSENT)
            figure -= before;
        json_object_set_new(result, field->name, json_figure(figure));
    }
}
