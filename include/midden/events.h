/* The event stream: pauses, concurrent phases, and a record of each collection.
 *
 * Times are nanoseconds since the heap was made. Later releases add enumerators, and fields at
 * the end of structs, so ignore what you do not know. */
#ifndef MIDDEN_EVENTS_H
#define MIDDEN_EVENTS_H

#include <midden/base.h>

MIDDEN_BEGIN_DECLS

/* A figure that does not apply, or was not gathered. */
#define MIDDEN_ABSENT UINT64_MAX

enum midden_type {
    MIDDEN_TYPE_YOUNG,
    MIDDEN_TYPE_FULL,
    MIDDEN_TYPE_DEFRAGMENTING,
    MIDDEN_TYPE_INITIAL_MARK,
    MIDDEN_TYPE_CONCURRENT_MARK,
    MIDDEN_TYPE_REMARK,
    MIDDEN_TYPE_CONCURRENT_SWEEP,
    MIDDEN_TYPE_CONCURRENT_MODE_FAILURE,
    MIDDEN_TYPE_EXPLICIT,
};

enum midden_cause {
    MIDDEN_CAUSE_ALLOCATION_FAILURE,      /* the heap or the nursery is full */
    MIDDEN_CAUSE_LAST_RESORT,             /* a full collection did not make room */
    MIDDEN_CAUSE_EXPLICIT,                /* midden_collect() */
    MIDDEN_CAUSE_STRESS,                  /* the `stress` option */
    MIDDEN_CAUSE_PACER,                   /* time to start a concurrent cycle */
    MIDDEN_CAUSE_CONCURRENT_MODE_FAILURE, /* the mutators outran a concurrent cycle */
};

/* Stable labels, such as "initial_mark"; NULL for a value that has none. */
const char *midden_type_label(enum midden_type type);
const char *midden_cause_label(enum midden_cause cause);
bool midden_type_parse(const char *label, enum midden_type *type);
bool midden_cause_parse(const char *label, enum midden_cause *cause);

/* A pause or a concurrent phase. */
struct midden_span {
    enum midden_type type;
    enum midden_cause cause;
    bool is_pause;
    uint64_t epoch;      /* of its collection, counted from 1 */
    uint64_t request_ns; /* when the mutators were asked to stop; else the same as start_ns */
    uint64_t start_ns;   /* when they had stopped */
    uint64_t end_ns;
    uint64_t cpu_ns; /* summed over the threads that worked on it */
    uint64_t used_before_bytes, used_after_bytes, heap_bytes;
};

enum midden_event_kind {
    MIDDEN_EVENT_SPAN_BEGIN, /* the span's type is provisional, and its end is not filled in */
    MIDDEN_EVENT_SPAN_END,
};

struct midden_event {
    enum midden_event_kind kind;
    const struct midden_span *span;
};

/* Listeners are called one at a time, on a collecting thread. They must not use the heap, but to
 * read its statistics. What an event points to lasts only for the call. */
typedef void (*midden_listener_fn)(const struct midden_event *event, void *data);

/* False without memory. Not to be called by a listener. */
bool midden_listener_add(struct midden_heap *heap, midden_listener_fn listener, void *data);
void midden_listener_remove(struct midden_heap *heap, midden_listener_fn listener, void *data);

/* The clock that events use. */
uint64_t midden_heap_now_ns(const struct midden_heap *heap);

/* Ends the files that options such as `stats-file` name; later events are in none of them. False
 * if any write to one has failed, now or before. Destroying the heap does the same, and so does
 * exit(), but neither can tell of a failure. Any thread may call this, and more than once. */
bool midden_heap_close_outputs(struct midden_heap *heap, struct midden_error *error);

MIDDEN_END_DECLS

#endif
