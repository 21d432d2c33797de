/* One worker's part in a trace, as it rests between calls to the hot loop. */
#ifndef MD_WORKER_H
#define MD_WORKER_H

#include "../utility/worklist.h"

#include <midden/kit/copier.h>
#include <midden/kit/space.h>

/* What the workers of a trace share. Unless it says otherwise, it is fixed while any but the first
 * is running. */
struct md_trace {
    struct md_context *context;
    struct md_grey grey;
    struct md_word_set weak, ephemerons;
    size_t prefetch_bytes; /* from an object's start to the other word of it that is prefetched */
    bool parallel;         /* helpers may be running, so marks and claims must be atomic */
    bool any_stayed; /* some object in a condemned block was marked in place; any worker sets it */
    bool pinning;    /* nothing may move: the roots in hand are ambiguous */
    /* A set to which the drain adds each unbarriered object, or NULL; see unbarriered.c. With
     * `defers`, it does so instead of scanning the object. */
    struct md_word_set *unbarriered;
    bool defers;
    bool *pair_locks;
    /* Of the running job or closure, summed over its workers as each finishes a stint; atomic. */
    uint64_t work_ns, polls, narrowness;
    /* While ephemerons wait for their keys, this is told of each object that is reached. It may
     * add to the worker's list. */
    void (*watch)(struct md_worker *worker, md_ref object);
};

struct md_work_counts {
    size_t objects, bytes, copied_bytes, remembered;
};

struct md_worker {
    struct md_trace *trace;
    struct md_worklist list;
    struct md_work_counts counts;
    size_t copy_attempts;
    uint64_t busy_ns;
    uint64_t polls, narrowness;         /* in this stint; see md_closure_poll() */
    size_t last_refill;                 /* the entries that it last took from a set or a log */
    struct md_work_counts outer_counts; /* of a concurrent cycle that is set aside */
    uint64_t outer_busy_ns;
    struct md_copier copiers[MD_DESTINATIONS];
} __attribute__((aligned(128)));

/* Readies the worker for a collection, and afterwards gives up what it holds. */
void md_worker_begin(struct md_worker *worker);
void md_worker_end(struct md_worker *worker);

#endif
