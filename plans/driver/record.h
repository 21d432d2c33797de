/* The record of each collection, from which the totals and every report are made. */
#ifndef MD_RECORD_H
#define MD_RECORD_H

#include "../../policies/census.h"
#include "roots.h"

/* A concurrent cycle has the most: two pauses, and two phases beside the mutators. */
#define MD_MAX_SPANS 4
#define MD_MAX_PHASES 24

/* The rows of a record's figures by worker. One for each phase follows them. */
enum md_worker_row { MD_ROW_BUSY, MD_ROW_OBJECTS, MD_ROW_COPIED, MD_ROW_PHASES };

struct md_record {
    struct midden_record shown;
    struct midden_span spans[MD_MAX_SPANS];
    const struct midden_span *span_list[MD_MAX_SPANS];
    struct midden_phase phases[MD_MAX_PHASES];
    const struct midden_space_record *space_list[MD_TAG_OWNER_MASK];
    uint64_t *worker_rows;
    struct md_space_figures spaces[];
};

/* These three are in record_store.c. The first returns NULL without memory. */
struct md_record *md_record_create(size_t space_count, size_t worker_count);
struct md_record *md_record_copy(const struct md_record *record);
void md_record_destroy(struct md_record *record);

MD_INLINE uint64_t *md_record_row(const struct md_record *record, size_t row)
{
    return record->worker_rows + row * record->shown.worker_count;
}

/* It belongs to whoever the heap's cycle does, but for the last three fields. */
struct md_recorder {
    struct md_record *current;
    bool is_open, is_complete; /* `current` has a span, and its last span has begun */
    bool owes_cleanup;         /* the listeners saw `latest` before its clean-up ended */
    bool in_phase;
    uint64_t job_serial; /* the helpers', when the phase began */
    uint64_t roots[MD_ROOT_KINDS];
    struct md_vector stopped; /* the ids of the mutators in a pause */
    uint64_t last_mutator_id;
    struct md_record *latest; /* under the heap's lock; its epoch is 0 until there is one */
    bool timed;               /* these two are under the events' lock */
    uint64_t timed_since_ns;
};

bool md_recorder_init(struct midden_heap *heap, struct midden_error *error);
void md_recorder_destroy(struct md_recorder *recorder);

/* Ends the phase that is running, and begins the named one. */
void md_record_phase(struct midden_heap *heap, const char *name);

/* After the trace, with the workers ended, and before anything is released. */
void md_record_survivors(struct midden_heap *heap);

/* After the release and before the sweep, in a pause. In map.c. */
void md_record_map(struct midden_heap *heap);

/* Says that the span which is running is the collection's last. */
void md_record_complete(struct midden_heap *heap);

/* For span.c. The second needs the events' lock; it adds a complete record to the totals, and
 * then returns it. */
void md_record_span_begin(struct midden_heap *heap, const struct midden_span *span);
const struct midden_record *md_record_span_end(struct midden_heap *heap, struct midden_span *span);

#endif
