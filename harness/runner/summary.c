/* Prints the main figures of a result, leaving out those that do not apply. */
#include "summary.h"

#include "harness/common/support.h"
#include "harness/common/table.h"

struct line {
    const char *label, *key;
    struct words (*format)(double);
    bool unless_zero;
};

static const struct line run_lines[] = {
    {"wall time", "wall_ns", ns_words, false},
    {"CPU time", "cpu_ns", ns_words, false},
    {"collections", "collections", count_words, false},
    {"  young", "young_collections", count_words, true},
    {"  defragmenting", "defrag_collections", count_words, true},
    {"  concurrent", "concurrent_collections", count_words, true},
    {"  outrun by the mutators", "concurrent_failures", count_words, true},
    {"total pause", "pause_total_ns", ns_words, true},
    {"longest pause", "pause_max_ns", ns_words, true},
    {"allocated", "allocated_bytes", bytes_words, false},
    {"copied", "copied_bytes", bytes_words, true},
    {"peak live", "peak_live_bytes", bytes_words, false},
    {"heap limit", "heap_bytes", bytes_words, false},
    {"peak heap", "peak_heap_bytes", bytes_words, false},
    {"metadata", "metadata_bytes", bytes_words, false},
    {"peak resident", "peak_rss_bytes", bytes_words, false},
    {"mutator threads", "threads", count_words, false},
    {"collector threads", "gc_threads", count_words, false},
    {0},
};

static const struct line latency_lines[] = {
    {"requests", "count", count_words, false},     {"  latency p50", "p50", ns_words, false},
    {"  latency p90", "p90", ns_words, false},     {"  latency p99", "p99", ns_words, false},
    {"  latency p99.9", "p99_9", ns_words, false}, {"  latency p99.99", "p99_99", ns_words, false},
    {"  longest latency", "max", ns_words, false}, {0},
};

static void add_lines(struct table *table, const json_t *object, const struct line *line)
{
    for (; line->label; line++) {
        const json_t *value = json_object_get(object, line->key);
        if (json_is_number(value) && (json_number_value(value) > 0 || !line->unless_zero))
            table_row(table, "%s\t%s", line->label, line->format(json_number_value(value)).text);
    }
}

void summary_print(const json_t *result)
{
    printf("%s on %s\n", text_at(result, "workload"), text_at(result, "plan"));
    struct table table = table_create("  ", "lr");
    add_lines(&table, result, run_lines);
    add_lines(&table, json_object_get(result, "latency_ns"), latency_lines);
    table_row(&table, "checksum\t%s", text_at(result, "checksum"));
    table_print(&table);
}
