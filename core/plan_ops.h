/* Where the core, which is compiled once, meets a plan that is compiled with its binding.
 * Calls cross it by the phase or the batch, never by the object. */
#ifndef MD_PLAN_OPS_H
#define MD_PLAN_OPS_H

#include "slots.h"
#include "worker.h"

#include <midden/kit/barrier.h>
#include <midden/kit/schedule.h>

/* An ephemeron's key is reported, and then its value. */
enum md_strength { MD_STRONG, MD_WEAK, MD_KEY, MD_VALUE };

struct md_slot_reporter {
    void (*report)(struct md_slot_reporter *reporter, md_slot slot, enum md_strength strength);
    uintptr_t from, to; /* if `to` is not 0, a range need be reported only where it lies in these */
};

struct md_description {
    const char *type; /* or NULL */
    bool is_pair, is_unbarriered;
};

struct md_plan_ops {
    struct md_traits traits;
    size_t plan_bytes;
    uintptr_t cleared_value;
    bool has_pairs, judges_edges;

    /* What the plan's file defines. */
    void (*init)(void *plan, struct md_context *context);
    size_t (*reserve_bytes)(void *plan);
    struct md_schedule (*next)(void *plan, const struct md_outlook *outlook);
    void (*prepare)(void *plan, struct md_collection *collection);
    void (*release)(void *plan, struct md_collection *collection);

    /* Follows the entries on the worker's list, until it is empty or a poll changes things. */
    void (*drain)(struct md_worker *worker);
    /* Traces objects, and replaces them with their new addresses. NULLs are skipped. */
    void (*trace_objects)(struct md_worker *worker, md_ref *objects, size_t count);
    /* Scans objects that are already known to be live. */
    void (*scan_objects)(struct md_worker *worker, const md_ref *objects, size_t count);
    /* Does as a scan does with each slot. */
    void (*visit_slots)(struct md_worker *worker, const uintptr_t *slots, size_t count);
    /* Scans only those slots of an old object that lie in [from, to). NULL if all slots hold
     * values. */
    void (*scan_part)(struct md_worker *worker, md_ref object, uintptr_t from, uintptr_t to);
    /* For md_sift(); NULL unless the plan is generational. */
    void (*sift)(struct md_worker *worker, const md_ref *objects, size_t count,
                 struct md_slot_filter filter);
    /* Calls plan_updated() for weak slots whose objects are not NULL; NULL if there is none. */
    void (*updated)(struct md_worker *worker, const md_slot *slots, const md_ref *objects,
                    size_t count);
    /* For md_list_referents(); NULL unless the plan counts references. */
    void (*list_referents)(struct md_worker *worker, const md_ref *objects, size_t count,
                           size_t *sizes, struct md_referents *referents);
    void (*report_slots)(md_ref object, struct md_slot_reporter *reporter);
    struct md_description (*describe)(md_ref object);

    /* The objects in the heap that values refer to, or NULL; and back. */
    void (*decode)(const struct md_metadata *metadata, const uintptr_t *values, md_ref *objects,
                   size_t count);
    uintptr_t (*address_in)(uintptr_t value); /* reads no object, so the value may be wild */
    void (*encode)(uintptr_t *values, const md_ref *objects, size_t count);

    /* For a plan that moves objects after the trace; see md_relocate_references(). */
    void (*relocate_objects)(struct md_worker *worker, md_ref *objects, size_t count);
    void (*relocate_block)(struct md_worker *worker, uintptr_t block);
};

struct midden_heap *md_heap_create(const struct md_plan_ops *ops,
                                   const struct midden_options *options,
                                   struct midden_error *error);

/* The drain polls after following so many entries. */
#define MD_POLL_ENTRIES 128

/* Shares a worker's entries; `waiting` more are in its drain. False if the drain should return. */
bool md_closure_poll(struct md_worker *worker, size_t waiting);

/* Makes room on a full worklist whose top is `top`, and returns the new top. */
__attribute__((cold)) md_entry *md_closure_make_room(struct md_worker *worker, md_entry *top);

/* Tells the trace's `watch` of an object that has been reached. `top` is as above. */
__attribute__((cold)) md_entry *md_closure_watch(struct md_worker *worker, md_entry *top,
                                                 md_ref object);

#endif
