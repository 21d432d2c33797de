/* When the next collection comes and of what kind, and how much room there is until then. */
#ifndef MD_SCHEDULE_H
#define MD_SCHEDULE_H

#include <midden/kit/context.h>

MIDDEN_BEGIN_DECLS

/* How things stand after a collection. A new heap counts as having had a full one. */
struct md_outlook {
    const struct midden_options *options;
    enum md_kind last_kind;
    size_t clean_bytes;    /* that mutators may take from the pool */
    size_t reusable_bytes; /* free inside the spaces' blocks */
    size_t spent_bytes;    /* allocated between the outlook before this and the last collection */
    size_t traced_bytes;   /* that it reached; if it was young, those are the survivors */
    size_t left_bytes;     /* the room as that began; 0 if an allocation had failed */
    size_t raced_bytes;    /* allocated while the last collection ran concurrently */
    size_t remembered;     /* entries that it took from the barriers */
    bool is_marking;       /* it was a young one inside a concurrent cycle */
    bool outrun;           /* it ended in a concurrent mode failure */
    size_t slack_bytes;    /* held by the spaces beyond what is marked; 0 if nothing can move */
};

/* What plan_next() returns: the next collection's kind and trigger. On a generational plan,
 * MD_CONCURRENT is a young collection that starts a cycle, unless one is running. */
struct md_schedule {
    enum md_kind kind;
    size_t after_bytes;           /* of allocation, unless the heap fills first */
    struct md_space *allocate_in; /* until then; NULL for no change */
};

/* The simplest schedule: a full collection when the heap is full. */
MD_INLINE struct md_schedule md_full_when_exhausted(void)
{
    struct md_schedule schedule = {MD_FULL, SIZE_MAX, NULL};
    return schedule;
}

/* What a full or concurrent collection tells a sizing rule. Times are by md_clock_ns(). */
struct md_sizing_sample {
    size_t traced_bytes;    /* that it read: survivors, immortal objects and roots */
    size_t allocated_bytes; /* since the heap was made */
    uint64_t start_ns;
};

/* Sets the limit of a heap that is not fixed. */
struct md_sizing_rule {
    /* The room to leave for mutators, beyond what is in use and the reserve. */
    double (*room_bytes)(struct md_sizing_rule *rule, const struct md_sizing_sample *sample);
    bool counts_holes; /* free space inside blocks that are in use is part of that room */
};

/* Installs a rule, in place of any other. The `heap-sizing` option installs its own only if the
 * plan has not. */
void md_sizing_rule_set(struct md_context *context, struct md_sizing_rule *rule);

/* The rule in force, or NULL. */
struct md_sizing_rule *md_sizing_rule_of(const struct md_context *context);

MIDDEN_END_DECLS

#endif
