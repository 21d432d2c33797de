/* What every policy shares: a space, an allocator into it, and the collection in progress. */
#ifndef MD_SPACE_H
#define MD_SPACE_H

#include "../utility/block_set.h"
#include "../utility/options.h"
#include "../utility/pool.h"

#include <midden/layout.h>

/* What was fixed when the plan was compiled with its binding. */
struct md_traits {
    const char *name;
    bool collects, moves, generational, concurrent;
    bool free_lists, conservative, field_logging, exact_lines;
    size_t max_small_bytes;
    size_t header_offset_bytes;
    uintptr_t forwarded_tag;
    size_t (*object_bytes)(md_ref object); /* for checks and last resorts; traces inline it */
};

/* The part of a heap that policies see. */
struct md_context {
    struct md_pool pool;
    struct midden_options options;
    struct md_traits traits;
    struct md_space *spaces; /* in the order that they were made */
    /* These change only while the world is stopped, or a concurrent sweep ends. */
    bool marking;  /* beside the mutators: new objects are born marked */
    bool sweeping; /* beside the mutators */
    /* As the last collection ended: what was marked, and what else the spaces held. */
    size_t marked_bytes, slack_bytes;
};

enum md_kind {
    MD_YOUNG,     /* keeps the marks, so that what survived before is old, and not traced */
    MD_FULL,      /* clears them */
    MD_CONCURRENT /* full, but beside the mutators, so nothing moves */
};

struct md_collection {
    enum md_kind kind;
    bool exhausted; /* an allocation failed */
    bool emergency; /* a full collection has just ended, and was not enough */
    /* A plan sets these as it prepares. */
    struct md_space *copy_to; /* where survivors go; with NULL they stay */
    bool defragments;
    bool condemns_old; /* a condemned block may have marked objects from the start */
    uint8_t line_epoch;
    size_t slid_bytes; /* moved after the trace, not by it */
};

struct md_region {
    uintptr_t start, cursor, end;
};

/* One thread's hold on one space. */
struct md_allocator {
    struct md_space *space;
    enum md_claimant claimant;
    struct midden_mutator *fast_path; /* NULL: every allocation comes to the space */
    size_t handed_bytes;              /* to objects and to the fast path, less what came back */
    bool unzeroed;                    /* the space left the last object for its caller to zero */
    union {
        struct {
            struct md_region main, overflow;
            uintptr_t block; /* whose holes are being used */
        } bump;
        uintptr_t next_cell[MIDDEN_SIZE_CLASSES];
        unsigned cache_id;
    };
};

struct md_space_figures;
struct midden_space_record;

/* How a space allocates and reclaims. All but the first may be NULL. */
struct md_policy {
    /* Returns NULL when the budget is spent. It also restocks the allocator's fast path. */
    void *(*allocate)(struct md_allocator *allocator, size_t bytes);
    /* Gives up what the allocator holds. It may be used again afterwards. */
    void (*retire)(struct md_allocator *allocator);
    /* Reclaims what is unmarked. Several threads sweep at once, perhaps beside mutators. */
    void (*sweep)(struct md_space *space, uintptr_t block);
    void (*finish_sweep)(struct md_space *space);
    void (*destroy)(struct md_space *space);

    /* The rest are for records and maps; see census.h. This one calls md_census_keep() for each
     * survivor, where the marks in the space's own blocks would not do. */
    void (*count)(struct md_space *space, struct midden_space_record *shown);
    /* Adds the policy's own figures, in every collection. */
    void (*report)(struct md_space *space, struct md_space_figures *figures);
    /* Names the state that the coming sweep will give a block with survivors. */
    const char *(*describe)(struct md_space *space, uintptr_t block, uint8_t *line_flags);
    /* The clock when a lazy sweep last ran out of work; UINT64_MAX while it has some. */
    uint64_t (*swept_ns)(struct md_space *space);
};

/* What a census keeps of a space. The counts are atomic. */
struct md_tally {
    struct md_policy policy;                                         /* stands in for its own */
    void *(*allocate)(struct md_allocator *allocator, size_t bytes); /* its own */
    size_t objects;              /* that it last kept, and that have come since */
    size_t copies, copied_bytes; /* made in it by this collection */
};

struct md_space {
    const char *name;
    const struct md_policy *policy;
    struct md_context *context;
    struct md_space *next;
    struct md_account account;
    struct md_block_set blocks;
    struct md_block_set touched; /* allocated into since the last collection */
    struct md_block_set unswept;
    bool marks_copies;     /* an object that is copied here must be marked */
    size_t reusable_bytes; /* held but free, as far as the sweep has found; atomic */
    pthread_mutex_t lock;  /* for the policy's own shared state */
    struct md_tally tally;
};

#define MD_FOR_EACH_SPACE(space, context)                                                          \
    for (struct md_space * (space) = (context)->spaces; (space); (space) = (space)->next)

MD_INLINE struct md_metadata *md_space_metadata(const struct md_space *space)
{
    return &space->context->pool.metadata;
}

MD_INLINE uintptr_t md_space_table(const struct md_space *space, enum md_table table)
{
    return md_space_metadata(space)->origins[table];
}

/* With the world stopped, or from a plan's reserve. */
MD_INLINE size_t md_space_held_bytes(const struct md_space *space)
{
    return space->account.held_bytes;
}

void md_space_init(struct md_space *space, struct md_context *context, const char *name,
                   const struct md_policy *policy);
void md_space_destroy(struct md_space *space);

/* A clean block, counted as touched; 0 when the budget is spent. */
uintptr_t md_space_take_block(struct md_space *space, enum md_claimant claimant);
void md_space_give_block(struct md_space *space, uintptr_t block);

/* Before a trace: unless it is young, clears the marks. */
void md_space_prepare(struct md_space *space, const struct md_collection *collection);

/* After it: lists for the sweep the blocks in which something may have died. */
void md_space_release(struct md_space *space, const struct md_collection *collection);

size_t md_block_mark_count(const struct md_space *space, uintptr_t block);
size_t md_block_marked_bytes(const struct md_space *space, uintptr_t block);

/* The same from the sizes of a few of them, so it may be more than the block. */
size_t md_block_estimate_marked_bytes(const struct md_space *space, uintptr_t block);

/* For a block that stays: drops the pins and starts of its dead objects, and poisons them. */
void md_block_forget_dead(const struct md_space *space, uintptr_t block);

/* Readies memory to hold objects, and counts it. */
void md_allocator_hand_out(struct md_allocator *allocator, uintptr_t start, size_t bytes);

/* How much a mutator's fast path is stocked with: it is zeroed then, and should still be in the
 * cache when it is used. */
#define MD_WINDOW_BYTES (8 * MD_KIB)

#endif
