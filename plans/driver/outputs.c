/* Says which option switches on which writer, and ends their files. */
#include "heap.h"
#include "threads/threads.h"

static const struct {
    const char *option;
    const struct md_writer *writer;
} writers[] = {
    {"stats-file", &md_stats_writer},           {"events-file", &md_json_lines_writer},
    {"gc-log-file", &md_jdk_log_writer},        {"timeline-file", &md_timeline_writer},
    {"mmtk-stats-file", &md_mmtk_stats_writer}, {"heap-map-file", &md_heap_map_writer},
    {"profile-file", &md_profile_writer},       {"thread-dump-file", &md_dump_writer},
};

/* The process is about to end, and its files say what led there. */
static void on_verify_failure(const char *report, void *data)
{
    struct midden_heap *heap = data;
    md_reports_close(&heap->outputs.reports, "verify_failed", NULL);
    pthread_mutex_lock(&heap->lock);
    midden_verify_failure_fn handler = heap->outputs.on_verify_failure;
    void *handler_data = heap->outputs.verify_failure_data;
    pthread_mutex_unlock(&heap->lock);
    if (handler)
        handler(report, handler_data);
}

bool md_outputs_open(struct midden_heap *heap, struct midden_error *error)
{
    struct md_reports *reports = &heap->outputs.reports;
    const struct md_traits *traits = &heap->context.traits;
    md_reports_init(reports, (struct md_subject){heap, traits->name, traits->concurrent});
    heap->on_verify_failure = on_verify_failure;
    heap->verify_failure_data = heap;
    for (size_t i = 0; i < md_count_of(writers); i++) {
        if (!md_reports_add(reports, writers[i].option, writers[i].writer, error)) {
            /* Unended, the others do not pass for the files of a run. */
            md_reports_destroy(reports);
            return false;
        }
    }
    return true;
}

bool midden_heap_close_outputs(struct midden_heap *heap, struct midden_error *error)
{
    return md_reports_close(&heap->outputs.reports, NULL, error);
}

void md_outputs_destroy(struct midden_heap *heap)
{
    midden_heap_close_outputs(heap, NULL);
    md_reports_destroy(&heap->outputs.reports);
}
