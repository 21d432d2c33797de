/* A space is a set of blocks or pages, and its policy says how they are filled and reclaimed. */
#ifndef MD_SPACE_H
#define MD_SPACE_H

#include <midden/kit/allocator.h>
#include <midden/kit/block_set.h>
#include <midden/kit/context.h>
#include <midden/kit/system.h>

MIDDEN_BEGIN_DECLS

/* What a policy can be used for. A plan that asks more of it is refused. */
enum md_capability {
    MD_COLLECTS = 1 << 0,     /* it clears its marks, and reclaims what is left unmarked */
    MD_KEEPS_OLD = 1 << 1,    /* in young collections too, which leave marked objects alone */
    MD_CONCURRENTLY = 1 << 2, /* concurrently too, while the mutators allocate black */
    MD_TAKES_COPIES = 1 << 3, /* its allocator serves the collector */
    MD_SLIDES = 1 << 4,       /* it moves all its objects after the trace, so none can be pinned */
    MD_BESIDE_YOUNG = 1 << 5, /* it takes part in a concurrent cycle that `traces_old_only` */
};

struct md_space_figures;
struct midden_space_record;

/* What the core calls on a space. All but `allocate` may be left out. */
struct md_policy {
    unsigned capabilities;
    bool has_free_lists; /* it refills a fast path's free lists, not its allocation buffer */
    size_t max_bytes;    /* of an object; 0 for no limit */

    /* Returns NULL when the budget is spent. It also refills the allocator's fast path. */
    void *(*allocate)(struct md_allocator *allocator, size_t bytes);
    /* Gives up what the allocator holds. It may be used again afterwards. */
    void (*retire)(struct md_allocator *allocator);
    /* Reclaims what is unmarked. Several threads sweep at once, perhaps while mutators run. */
    void (*sweep)(struct md_space *space, uintptr_t block);
    void (*finish_sweep)(struct md_space *space);
    void (*destroy)(struct md_space *space);
    /* With assertions on, before each collection: asserts what must hold of the policy's state. */
    void (*check)(struct md_space *space);

    /* For MD_LARGE: the object around an address, or NULL. */
    md_ref (*find)(const struct md_space *space, uintptr_t address);
    /* For MD_LARGE: the size of an object's pages. */
    size_t (*held_bytes)(const struct md_space *space, md_ref object);
    /* For MD_LARGE: changes that size, or fails. A size of 0 frees the object. With `withholds`,
     * pages are given back by md_space_withhold_pages(). */
    bool (*resize)(struct md_space *space, md_ref object, size_t bytes, bool withholds);
    /* For MD_NON_MOVING: the size to ask for, to get `bytes` so aligned; 0 if there is none. */
    size_t (*aligned_bytes)(size_t bytes, size_t alignment_bytes);
    /* For MD_IMMORTAL: makes a root of a new object. False without memory. */
    bool (*enrol)(struct md_space *space, md_ref object);
    /* For MD_IMMORTAL: lists those objects, or only the ones that are new to this collection. */
    const md_ref *(*roots)(const struct md_space *space, bool only_new, size_t *count);

    /* For records and maps; see census.h. This one calls md_census_keep() for each survivor,
     * where the marks in the space's own blocks would not do. */
    void (*count)(struct md_space *space, struct midden_space_record *shown);
    /* Adds to the space's part of the record, in every collection. */
    void (*report)(struct md_space *space, struct md_space_figures *figures);
    /* Names the state that the coming sweep will give a block with survivors. */
    const char *(*describe)(struct md_space *space, uintptr_t block, uint8_t *line_flags);
    /* The clock when a lazy sweep last ran out of work; UINT64_MAX while it has some. */
    uint64_t (*swept_ns)(struct md_space *space);
};

/* What one space holds of the budget. */
struct md_account {
    uint8_t tag;       /* of its blocks */
    size_t held_bytes; /* under the pool's lock */
};

/* What every space has. A policy's own struct contains one. */
struct md_space {
    const char *name;
    const struct md_policy *policy;
    struct md_context *context;
    struct md_space *next;
    struct md_account account;
    struct md_block_set blocks;
    struct md_block_set touched; /* allocated into since the last collection */
    struct md_block_set unswept;
    /* Copies are marked. A policy that clears this tags their blocks as MD_TAG_SETTLED. */
    bool marks_copies;
    size_t reusable_bytes;       /* held but free, as far as the sweep has found; atomic */
    uint64_t *allocation_figure; /* if not NULL, ordinary allocation here is added to it */
    pthread_mutex_t lock;        /* for the policy's own shared state */
    struct md_block_set freed;   /* the core's: given back during a sweep, and not yet the pool's */
    struct md_tally *tally;      /* the core's: an observer's counts */
};

/* Loops over a heap's spaces, in the order that they were made. */
#define MD_FOR_EACH_SPACE(space, context)                                                          \
    for (struct md_space * (space) = (context)->spaces; (space); (space) = (space)->next)

/* The side tables of a space's heap. */
MD_INLINE struct md_metadata *md_space_metadata(const struct md_space *space)
{
    return &space->context->metadata;
}

/* The origin of one of those tables. */
MD_INLINE uintptr_t md_space_table(const struct md_space *space, md_table table)
{
    return md_space_metadata(space)->origins[table];
}

/* The bytes of the blocks and pages that a space holds. Call it with the world stopped, or from
 * plan_reserve_bytes(). */
MD_INLINE size_t md_space_held_bytes(const struct md_space *space)
{
    return space->account.held_bytes;
}

/* While the heap is created: adds an empty space to it. */
void md_space_init(struct md_space *space, struct md_context *context, const char *name,
                   const struct md_policy *policy);

/* Takes a block from the pool, and adds it to the space's `blocks` and `touched`. It is not zeroed,
 * but its metadata is. Returns 0 when the budget is spent. */
uintptr_t md_space_take_block(struct md_space *space, enum md_claimant claimant);

/* The same for an allocator's space and claimant. While other threads allocate too, the allocator
 * takes a few blocks from the pool at a time, and keeps the rest until it is retired. */
uintptr_t md_allocator_take_block(struct md_allocator *allocator);

/* For the stock policies: how many blocks the allocator may take at a time. */
size_t md_allocator_batch_blocks_(const struct md_allocator *allocator);

/* Calls the policy's `retire`, and gives those blocks back. The core does it for its allocators. */
void md_allocator_retire(struct md_allocator *allocator);

/* Takes a run of pages from the pool. Several spaces may have pages in one block, so no block is
 * added to the space's sets. */
uintptr_t md_space_take_pages(struct md_space *space, size_t bytes);

/* Gives a block back to the pool, and takes it out of `blocks`. */
void md_space_give_block(struct md_space *space, uintptr_t block);

/* Gives a run of pages back to the pool. */
void md_space_give_pages(struct md_space *space, uintptr_t start, size_t bytes);

/* Takes the pages at `start`, zeroed, if they are free and the budget allows. */
bool md_space_take_pages_at(struct md_space *space, uintptr_t start, size_t bytes);

/* Gives pages back that a mutator's barrier may still have buffered slots of. They leave the budget
 * now, but are not used again before the next collection. */
void md_space_withhold_pages(struct md_space *space, uintptr_t start, size_t bytes);

/* If the context `poisons`, makes dead memory trap. */
void md_space_poison(const struct md_space *space, uintptr_t start, size_t bytes);

/* Makes poisoned memory usable again. */
void md_space_unpoison(const struct md_space *space, uintptr_t start, size_t bytes);

/* Before a trace: unless it is young, clears the marks. */
void md_space_prepare(struct md_space *space, const struct md_collection *collection);

/* After a trace: lists for the sweep the blocks in which something may have died. */
void md_space_release(struct md_space *space, const struct md_collection *collection);

/* How many marks a block has. */
size_t md_block_mark_count(const struct md_space *space, uintptr_t block);

/* The total size of the marked objects in a block. It reads each one's header. */
size_t md_block_marked_bytes(const struct md_space *space, uintptr_t block);

/* Estimates that from the sizes of a few of them, so the result may be more than a block. */
size_t md_block_estimate_marked_bytes(const struct md_space *space, uintptr_t block);

/* A sweep calls this for a block that stays: it drops what the tables say of the unmarked objects,
 * and poisons them. */
void md_block_forget_dead(const struct md_space *space, uintptr_t block);

MIDDEN_END_DECLS

#endif
