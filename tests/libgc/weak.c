/* Finalizers and disappearing links. */
#include "client.h"

struct node {
    struct node *next;
    size_t id, rank;
};

static size_t finalized, ranks_done[CROWD];
static bool was_out_of_order;

static void note(void *object, void *data)
{
    struct node *node = object;
    CHECK(node->id < CROWD && (!node->next || node->next->id == node->id));
    CHECK(!strcmp(data, "data"));
    was_out_of_order |= ranks_done[node->id]++ != node->rank;
    finalized++;
}

typedef void (*register_fn)(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

static NOINLINE void drop_chains(register_fn add, size_t length, bool is_ring)
{
    for (size_t id = 0; id < CROWD; id++) {
        struct node *head = NULL, *last = NULL;
        for (size_t rank = length; rank-- > 0;) {
            struct node *node = GC_malloc(sizeof *node);
            *node = (struct node){head, id, rank};
            add(head = node, note, GC_strdup("data"), NULL, NULL);
            last = last ? last : node;
        }
        if (is_ring && last)
            last->next = head;
    }
}

static void start_on_demand(void)
{
    GC_set_finalize_on_demand(1);
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
}

/* What waits in the queue must outlast more collections. */
static size_t finalize_round(void)
{
    size_t before = finalized;
    collect();
    churn(MIB);
    collect();
    CHECK(finalized == before);
    size_t count = (size_t)GC_invoke_finalizers();
    CHECK(finalized == before + count && !GC_should_invoke_finalizers());
    return count;
}

CASE(ordered_finalizers_run_from_the_head_of_a_chain)
{
    start_on_demand();
    drop_chains(GC_register_finalizer, 3, false);
    for (int round = 0; round < 3; round++)
        CHECK(MOST(finalize_round()));
    CHECK(!was_out_of_order && finalized <= (size_t)3 * CROWD);
}

CASE(an_ordered_cycle_is_never_finalized)
{
    start_on_demand();
    drop_chains(GC_register_finalizer, 2, true);
    drop_chains(GC_register_finalizer, 1, true);
    CHECK(finalize_round() == 0);
}

CASE(a_pointer_to_itself_may_be_ignored)
{
    start_on_demand();
    drop_chains(GC_register_finalizer_ignore_self, 1, true);
    CHECK(MOST(finalize_round()));
}

CASE(an_unordered_cycle_is_finalized_at_once)
{
    GC_set_java_finalization(1);
    start_on_demand();
    drop_chains(GC_register_finalizer_no_order, 3, true);
    CHECK(MOST(finalize_round() / 3));
}

CASE(allocation_runs_finalizers_unless_they_are_on_demand)
{
    GC_INIT();
    drop_chains(GC_register_finalizer, 1, false);
    churn(40 * MIB);
    CHECK(MOST(finalized));
}

static unsigned notices;

static void notify(void) { notices++; }

CASE(the_notifier_says_when_finalizers_wait)
{
    start_on_demand();
    GC_set_finalizer_notifier(notify);
    collect();
    CHECK(notices == 0);
    drop_chains(GC_register_finalizer, 1, false);
    collect();
    CHECK(notices > 0 && finalized == 0 && GC_should_invoke_finalizers());
}

static void add_and_cancel(void *object, GC_finalization_proc finalizer, void *data,
                           GC_finalization_proc *old, void **old_data)
{
    GC_finalization_proc was = finalizer;
    void *was_data;
    GC_register_finalizer(object, finalizer, data, &was, old_data);
    CHECK(was == NULL && old == NULL);
    GC_register_finalizer(object, NULL, NULL, &was, &was_data);
    CHECK(was == finalizer && was_data == data);
}

CASE(a_finalizer_can_be_taken_off)
{
    start_on_demand();
    drop_chains(add_and_cancel, 1, false);
    CHECK(finalize_round() == 0);
}

static void *volatile revived[CROWD];

static void revive(void *object, void *index) { revived[(size_t)index] = object; }

CASE(a_short_link_clears_before_finalization_and_a_long_one_after)
{
    start_on_demand();
    struct crowd *shorts = crowd_create(), *longs = crowd_create();
    for (; longs->count < CROWD; longs->count++) {
        void **link = &longs->members[longs->count];
        *link = crowd_add(shorts, 16);
        CHECK(GC_register_long_link(link, *link) == GC_SUCCESS);
        GC_register_finalizer(*link, revive, (void *)longs->count, NULL, NULL);
    }
    CHECK(MOST(crowd_dead(shorts)) && MOST(GC_invoke_finalizers()) && crowd_dead(longs) == 0);
    for (size_t i = 0; i < CROWD; i++)
        revived[i] = NULL;
    CHECK(MOST(crowd_dead(longs)));
}

CASE(links_move_and_are_taken_off)
{
    GC_INIT();
    struct crowd *from = crowd_create(), *to = crowd_create(), *dropped = crowd_create();
    for (size_t i = 0; i < CROWD; i++, to->count++) {
        void **link = &from->members[i], **other = &dropped->members[i];
        to->members[i] = crowd_add(from, 16);
        crowd_add(dropped, 16);
        CHECK(GC_general_register_disappearing_link(link, *link) == GC_DUPLICATE);
        CHECK(GC_move_disappearing_link(link, other) == GC_DUPLICATE);
        CHECK(GC_move_disappearing_link(link, &to->members[i]) == GC_SUCCESS);
        CHECK(GC_move_disappearing_link(link, other) == GC_NOT_FOUND);
        CHECK(GC_unregister_disappearing_link(other) && !GC_unregister_disappearing_link(other));
    }
    CHECK(MOST(crowd_dead(to)));
    for (size_t i = 0; i < CROWD; i++)
        CHECK(from->members[i] && dropped->members[i]);
}

CASE(a_link_in_a_dead_object_is_forgotten)
{
    enum { FILLERS = 100000 };
    GC_INIT();
    for (size_t i = 0; i < CROWD; i++)
        GC_general_register_disappearing_link(GC_malloc_atomic(8), revived[i] = GC_malloc(8));
    collect();
    void **fillers = GC_malloc(FILLERS * sizeof *fillers);
    for (size_t i = 0; i < FILLERS; i++)
        fillers[i] = memset(GC_malloc_atomic(8), 1, 8);
    for (size_t i = 0; i < CROWD; i++)
        revived[i] = NULL;
    collect();
    for (size_t i = 0; i < FILLERS; i++)
        CHECK(is_filled(fillers[i], 1, 8));
}
