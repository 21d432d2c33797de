/* Weak slots, ephemerons and finalizers, and the order in which a collection settles them. */
#include "../support/graphs.h"

#include <stdlib.h>

static void finalize(value object, uintptr_t data)
{
    CHECK(midden_finalizer_add(vm.mutator, object_of(object), (void *)data));
}

static value take_finalized(void) { return (value)midden_finalizer_take(vm.mutator, NULL); }

static void ephemeron_set(value table, size_t entry, value key, value v)
{
    store(table, 2 * entry, key);
    store(table, 2 * entry + 1, v);
}

static bool ephemeron_is_cleared(value table, size_t entry)
{
    return load_weak(table, 2 * entry) == traits.cleared &&
           load_weak(table, 2 * entry + 1) == traits.cleared;
}

static struct shape varied_shape(size_t id)
{
    return (struct shape){.id = id,
                          .data_bytes = id % 101 ? 16 : 2 * traits.max_small_bytes,
                          .flags = id % 7 ? 0 : traits.non_moving};
}

PlanTest(weak, slots_follow_the_living_and_forget_the_dead, ANY)
{
    enum { COUNT = 3000 };
    vm_start("heap-size=32M");
    vm.roots[0] = MAKE(.kind = WEAK, .slots = COUNT);
    vm.roots[1] = MAKE(.kind = ARRAY, .slots = COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        value target = store_new(&vm.roots[0], i, varied_shape(i));
        store(vm.roots[1], i, i % 2 ? target : 0);
    }
    shake();
    for (size_t i = 0; i < COUNT; i++) {
        value target = load_weak(vm.roots[0], i);
        if (i % 2)
            CHECK_EQ(target, load(vm.roots[1], i));
        else if (has(PRECISE))
            CHECK_EQ(target, traits.cleared);
        if (target != traits.cleared)
            CHECK_OBJECT(target, i);
    }
}

PlanTest(weak, a_slot_to_an_immortal_object_is_never_cleared, ANY)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 1);
    finalize(STORE_NEW(&vm.roots[0], 0, .id = 5, .flags = traits.immortal), 0);
    shake();
    CHECK_OBJECT(load_weak(vm.roots[0], 0), 5);
    CHECK(!take_finalized());
}

PlanTest(ephemerons, a_value_lives_exactly_as_long_as_its_key, PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = EPHEMERONS, .slots = 2);
    vm.roots[1] = leaf(1);
    vm.roots[2] = MAKE(.kind = WEAK, .slots = 1);
    value held = STORE_NEW(&vm.roots[2], 0, .id = 2, .slots = 1);
    store(held, 0, vm.roots[1]); /* a value that refers to its key does not keep it alive */
    ephemeron_set(vm.roots[0], 0, vm.roots[1] | 2, held | 4);
    shake();
    CHECK_EQ(load_weak(vm.roots[0], 0), vm.roots[1] | 2);
    CHECK_EQ(load_weak(vm.roots[0], 1), load_weak(vm.roots[2], 0) | 4);
    CHECK_OBJECT(load_weak(vm.roots[0], 1), 2);
    vm.roots[1] = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK(ephemeron_is_cleared(vm.roots[0], 0));
    CHECK_EQ(load_weak(vm.roots[2], 0), traits.cleared);
}

PlanTest(ephemerons, a_dead_table_keeps_no_value_alive, PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = EPHEMERONS, .slots = 2);
    vm.roots[1] = leaf(1);
    vm.roots[2] = MAKE(.kind = WEAK, .slots = 1);
    value held = store_leaf(&vm.roots[2], 0, 2);
    ephemeron_set(vm.roots[0], 0, vm.roots[1], held);
    collect(MIDDEN_COLLECT_FULL);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(load_weak(vm.roots[2], 0), traits.cleared);
}

PlanTest(ephemerons, a_key_outside_the_heap_counts_as_live, ANY)
{
    static const value outside;
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = EPHEMERONS, .slots = 4);
    store(vm.roots[0], 0, (value)&outside);
    store_leaf(&vm.roots[0], 1, 1);
    store(vm.roots[0], 2, immediate(7));
    store_leaf(&vm.roots[0], 3, 3);
    shake();
    CHECK_EQ(load_weak(vm.roots[0], 0), (value)&outside);
    CHECK_OBJECT(load_weak(vm.roots[0], 1), 1);
    CHECK_OBJECT(load_weak(vm.roots[0], 3), 3);
}

PlanTest(ephemerons, tables_that_only_other_ephemerons_hold_are_traced, ANY)
{
    enum { DEPTH = 300 };
    vm_start("heap-size=8M");
    vm.roots[1] = leaf(0);
    for (size_t i = 0; i < DEPTH; i++) {
        value table = MAKE(.kind = EPHEMERONS, .slots = 2, .id = i);
        ephemeron_set(table, 0, vm.roots[1], vm.roots[0]);
        vm.roots[0] = table;
    }
    shake();
    value table = vm.roots[0];
    for (size_t i = DEPTH; i-- > 0; table = load_weak(table, 1))
        CHECK_OBJECT(table, i);
}

enum chain_order { FORWARD, BACKWARD, SCATTERED };

static size_t chain_entry(enum chain_order order, size_t link, size_t links)
{
    /* The multiplier is prime to each length, so this is a permutation. */
    return order == FORWARD ? link : order == BACKWARD ? links - 1 - link : link * 7919 % links;
}

/* Each link's value is the key of the next. Returns the visits that one collection takes. */
static uint64_t trace_chain(enum chain_order order, size_t links)
{
    vm_start("heap-size=32M, verify=off");
    midden_collection_disable(vm.mutator);
    vm.roots[0] = MAKE(.kind = EPHEMERONS, .slots = 2 * links);
    /* The first key is no root, so the table is scanned before the trace has reached it. */
    vm.roots[1] = MAKE(.slots = 1);
    value key = store_leaf(&vm.roots[1], 0, 0);
    for (size_t link = 0; link < links; link++) {
        value next = MAKE(.id = link + 1);
        ephemeron_set(vm.roots[0], chain_entry(order, link, links), key, next);
        key = next;
    }
    midden_collection_enable(vm.mutator);
    collect(MIDDEN_COLLECT_FULL);
    uint64_t visits = stats().ephemeron_visits;
    for (size_t link = 0; link < links; link++)
        CHECK_OBJECT(load_weak(vm.roots[0], 2 * chain_entry(order, link, links) + 1), link + 1);
    vm.roots[1] = 0;
    collect(MIDDEN_COLLECT_FULL);
    for (size_t link = 0; has(PRECISE) && link < links; link++)
        CHECK(ephemeron_is_cleared(vm.roots[0], link));
    vm_stop();
    return visits;
}

PlanTest(ephemerons, a_chain_ten_times_as_long_takes_about_ten_times_the_visits, COLLECTS)
{
    for (enum chain_order order = FORWARD; order <= SCATTERED; order++) {
        uint64_t few = trace_chain(order, 10000), many = trace_chain(order, 100000);
        CHECK_GE(few, 10000);
        /* Workers may meet a key before or after it is marked, which costs a visit more. */
        CHECK_LE(many, (this_test->workers == 1 ? 12 : 30) * few);
        /* One when it is found, six before the index is built, one to wake it and one to sweep. */
        CHECK_LE(many, 9 * 100000);
    }
}

/* The chain is long enough to be indexed. Each of its keys has a dead neighbour, which is likely to
 * share its bucket, and its last key wakes more entries than a worklist holds. */
PlanTest(ephemerons, an_indexed_key_wakes_all_of_its_entries_and_no_others, COLLECTS | PRECISE)
{
    enum { LINKS = 200, FAN = 2000, FIRST_DEAD = LINKS, FIRST_OF_FAN = 2 * LINKS };
    vm_start("heap-size=8M, worklist-size=512");
    midden_collection_disable(vm.mutator);
    vm.roots[0] = MAKE(.kind = EPHEMERONS, .slots = 2 * (size_t)(FIRST_OF_FAN + FAN));
    vm.roots[1] = MAKE(.slots = 1);
    value key = store_leaf(&vm.roots[1], 0, 0);
    for (size_t link = 0; link < LINKS; link++) {
        value next = MAKE(.id = link + 1), dead = MAKE(.id = 0);
        ephemeron_set(vm.roots[0], link, key, next);
        ephemeron_set(vm.roots[0], FIRST_DEAD + link, dead, MAKE(.id = 0));
        key = next;
    }
    for (size_t i = 0; i < FAN; i++)
        ephemeron_set(vm.roots[0], FIRST_OF_FAN + i, key, MAKE(.id = i));
    midden_collection_enable(vm.mutator);
    collect(MIDDEN_COLLECT_FULL);
    for (size_t link = 0; link < LINKS; link++)
        CHECK(ephemeron_is_cleared(vm.roots[0], FIRST_DEAD + link));
    for (size_t i = 0; i < FAN; i++)
        CHECK_OBJECT(load_weak(vm.roots[0], 2 * (FIRST_OF_FAN + i) + 1), i);
}

PlanTest(finalizers, a_dead_object_is_revived_whole_once_for_each_registration, PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = tree_make(6);
    finalize(vm.roots[0], 1);
    finalize(vm.roots[0], 2);
    shake();
    CHECK(!take_finalized());
    vm.roots[0] = 0;
    shake();
    void *first, *second;
    vm.roots[0] = (value)midden_finalizer_take(vm.mutator, &first);
    CHECK_EQ((value)midden_finalizer_take(vm.mutator, &second), vm.roots[0]);
    CHECK_EQ((uintptr_t)first * (uintptr_t)second, 2);
    CHECK(!take_finalized());
    shake();
    tree_check(vm.roots[0], 6);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK(!take_finalized());
    CHECK_EQ(stats().used_bytes, 0);
}

PlanTest(finalizers, a_resurrected_object_can_be_registered_again, PRECISE)
{
    vm_start("heap-size=8M");
    value object = leaf(9);
    for (size_t life = 0; life < 5; life++) {
        finalize(object, 0);
        collect(MIDDEN_COLLECT_FULL);
        object = take_finalized();
        CHECK_OBJECT(object, 9);
        CHECK(!take_finalized());
    }
}

PlanTest(finalizers, a_dead_cycle_is_queued_all_at_once, PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.slots = 1, .id = 1);
    value other = STORE_NEW(&vm.roots[0], 0, .slots = 1, .id = 2);
    store(other, 0, vm.roots[0]);
    finalize(other, 0);
    finalize(vm.roots[0], 0);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_FULL);
    value first = take_finalized(), second = take_finalized();
    CHECK(first && second);
    CHECK_EQ(load(first, 0), second);
    CHECK_EQ(load(second, 0), first);
}

PlanTest(finalizers, weak_slots_are_cleared_before_revival_and_ephemerons_after, PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 2);
    vm.roots[1] = MAKE(.kind = EPHEMERONS, .slots = 2);
    vm.roots[2] = STORE_NEW(&vm.roots[0], 0, .slots = 1, .id = 1);
    value child = store_leaf(&vm.roots[2], 0, 2);
    store(vm.roots[0], 1, child);
    store(vm.roots[1], 0, vm.roots[2]);
    store_leaf(&vm.roots[1], 1, 3);
    finalize(vm.roots[2], 0);
    vm.roots[2] = 0;
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(load_weak(vm.roots[0], 0), traits.cleared);
    CHECK_EQ(load_weak(vm.roots[0], 1), traits.cleared);
    value revived = take_finalized();
    CHECK_OBJECT(revived, 1);
    CHECK_OBJECT(load(revived, 0), 2);
    CHECK_EQ(load_weak(vm.roots[1], 0), revived);
    CHECK_OBJECT(load_weak(vm.roots[1], 1), 3);
    collect(MIDDEN_COLLECT_FULL);
    CHECK(ephemeron_is_cleared(vm.roots[1], 0));
}

PlanTest(finalizers, a_revived_object_has_one_weak_slot_updated_and_one_cleared, PRECISE)
{
    vm_start("heap-size=8M");
    churn(64 * KIB);
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 2, .id = 1);
    vm.roots[1] = store_leaf(&vm.roots[0], 0, 2);
    store_leaf(&vm.roots[0], 1, 3);
    finalize(vm.roots[0], 0);
    vm.roots[0] = 0;
    collect(MIDDEN_COLLECT_COMPACT);
    value revived = take_finalized();
    CHECK_OBJECT(revived, 1);
    CHECK_EQ(load_weak(revived, 0), vm.roots[1]);
    CHECK_EQ(load_weak(revived, 1), traits.cleared);
}

PlanTest(finalizers, each_of_a_thousand_arrives_once_after_three_moving_collections, COLLECTS)
{
    enum { COUNT = 1000 };
    vm_start("heap-size=16M");
    for (size_t i = 0; i < COUNT; i++)
        finalize(make(varied_shape(i)), i);
    for (size_t i = 0; i < 4; i++) {
        collect(MIDDEN_COLLECT_COMPACT);
        churn(256 * KIB);
    }
    bool seen[COUNT] = {false};
    size_t arrived = 0;
    void *data;
    for (void *object; (object = midden_finalizer_take(vm.mutator, &data)); arrived++) {
        CHECK_OBJECT((value)object, (uintptr_t)data);
        CHECK(!seen[(uintptr_t)data]);
        seen[(uintptr_t)data] = true;
    }
    CHECK_GE(arrived, has(PRECISE) ? COUNT : COUNT * 9 / 10);
}

PlanTest(finalizers, minor_collections_neither_clear_nor_fire_for_old_and_large_objects, ANY)
{
    enum { COUNT = 203 };
    vm_start("heap-size=16M");
    vm.roots[0] = MAKE(.kind = ARRAY, .slots = COUNT);
    for (size_t i = 0; i < COUNT; i++)
        store_new(&vm.roots[0], i, varied_shape(i));
    collect(MIDDEN_COLLECT_FULL);
    vm.roots[1] = MAKE(.kind = WEAK, .slots = COUNT);
    vm.roots[2] = MAKE(.kind = EPHEMERONS, .slots = 2 * (size_t)COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        store(vm.roots[1], i, load(vm.roots[0], i));
        store(vm.roots[2], 2 * i, load(vm.roots[0], i));
        store_leaf(&vm.roots[2], 2 * i + 1, i);
        finalize(load(vm.roots[0], i), 0);
    }
    for (size_t round = 0; round < 3; round++) {
        collect(MIDDEN_COLLECT_YOUNG);
        churn(128 * KIB);
    }
    CHECK(!take_finalized());
    for (size_t i = 0; i < COUNT; i++) {
        CHECK_EQ(load_weak(vm.roots[1], i), load(vm.roots[0], i));
        CHECK_OBJECT(load_weak(vm.roots[2], 2 * i + 1), i);
    }
}

PlanTest(finalizers, a_minor_collection_clears_and_fires_for_dead_young_objects, PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 1);
    finalize(store_leaf(&vm.roots[0], 0, 4), 0);
    collect(MIDDEN_COLLECT_YOUNG);
    CHECK_EQ(load_weak(vm.roots[0], 0), traits.cleared);
    CHECK_OBJECT(take_finalized(), 4);
}

PlanTest(weak, an_old_objects_weak_slots_are_weak_in_a_young_collection, GENERATIONAL | PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = MIXED, .slots = MIXED_SLOTS);
    vm.roots[1] = MAKE(.kind = WEAK, .slots = 10000);
    collect(MIDDEN_COLLECT_FULL);
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < MIXED_SLOTS; i++)
            store_leaf(&vm.roots[0], i, i);
        store_leaf(&vm.roots[1], 9000, 4);
        vm.roots[2] = store_leaf(&vm.roots[1], 9001, 5);
        collect(MIDDEN_COLLECT_YOUNG);
        for (size_t i = 0; i < 3; i++)
            CHECK_EQ(load_weak(vm.roots[0], i), traits.cleared);
        CHECK_OBJECT(load(vm.roots[0], 3), 3);
        CHECK_EQ(load_weak(vm.roots[1], 9000), traits.cleared);
        CHECK_EQ(load_weak(vm.roots[1], 9001), vm.roots[2]);
    }
}

PlanTest(weak, a_slot_that_the_binding_makes_strong_is_strong, GENERATIONAL)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 1);
    collect(MIDDEN_COLLECT_FULL);
    ((value *)vm.roots[0])[traits.header_word] = header_make(RECORD, 1, MIN_CELL_BYTES);
    store_leaf(&vm.roots[0], 0, 1);
    collect(MIDDEN_COLLECT_YOUNG);
    CHECK_OBJECT(load(vm.roots[0], 0), 1);
}
