/* Pins hold an object in place, and do nothing else. */
#include "../support/graphs.h"

#include <stdlib.h>

#define ALWAYS_MOVE "defrag-trigger=always, defrag-select=all"

static void set_all_pinned(value array, size_t stride, bool pinned)
{
    for (size_t i = 0; i < header_slots(header_of(array)); i += stride)
        gc_set_pinned(vm.mutator, load(array, i), pinned);
}

PlanTest(pinning, a_pinned_young_object_held_by_an_old_one_never_moves, PINS)
{
    static const enum midden_request requests[] = {MIDDEN_COLLECT_YOUNG, MIDDEN_COLLECT_YOUNG,
                                                   MIDDEN_COLLECT_FULL, MIDDEN_COLLECT_COMPACT};
    static value pinned;
    vm_start("heap-size=8M, " ALWAYS_MOVE);
    vm.roots[0] = MAKE(.slots = 1);
    collect(MIDDEN_COLLECT_FULL);
    pinned = STORE_NEW(&vm.roots[0], 0, .slots = COUNT_OF(requests));
    gc_set_pinned(vm.mutator, pinned, true);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        store_leaf(&pinned, i, i);
        collect(requests[i]);
        churn(256 * KIB);
        CHECK_EQ(load(vm.roots[0], 0), pinned);
    }
    leaves_check(pinned);
}

PlanTest(pinning, neighbours_of_pinned_objects_survive, PINS)
{
    enum { COUNT = 10000, STRIDE = 700 };
    vm_start("heap-size=16M, " ALWAYS_MOVE);
    leaves_make(&vm.roots[0], COUNT);
    set_all_pinned(vm.roots[0], STRIDE, true);
    value *before = slots_snapshot(vm.roots[0]);
    shake();
    shake();
    leaves_check(vm.roots[0]);
    for (size_t i = 0; i < COUNT; i += STRIDE)
        CHECK_EQ(load(vm.roots[0], i), before[i]);
    free(before);
}

static void check_most_move(value *array, size_t count)
{
    for (size_t i = 0; i < count; i += 2)
        store(*array, i, 0);
    value *before = slots_snapshot(*array);
    collect(MIDDEN_COLLECT_COMPACT);
    CHECK_GE(slots_changed(*array, before), count / 2 * 9 / 10);
    for (size_t i = 1; i < count; i += 2)
        CHECK_OBJECT(load(*array, i), i);
    free(before);
}

PlanTest(pinning, one_unpin_undoes_any_number_of_pins, PINS | MOVES | PRECISE)
{
    enum { COUNT = 5000 };
    vm_start("heap-size=16M, " ALWAYS_MOVE);
    leaves_make(&vm.roots[0], COUNT);
    set_all_pinned(vm.roots[0], 1, true);
    set_all_pinned(vm.roots[0], 1, true);
    collect(MIDDEN_COLLECT_FULL);
    set_all_pinned(vm.roots[0], 1, false);
    check_most_move(&vm.roots[0], COUNT);
}

PlanTest(pinning, objects_that_reuse_the_space_of_dead_pinned_ones_can_move, PINS | MOVES | PRECISE)
{
    enum { COUNT = 20000 };
    /* The second time, a few pinned survivors keep the blocks, so that only holes are reused. */
    for (size_t survivors = 0; survivors <= 20; survivors += 20) {
        vm_start("heap-size=16M, " ALWAYS_MOVE);
        leaves_make(&vm.roots[0], COUNT);
        set_all_pinned(vm.roots[0], 1, true);
        collect(MIDDEN_COLLECT_FULL);
        vm.roots[1] = MAKE(.kind = ARRAY, .slots = 20);
        for (size_t i = 0; i < survivors; i++)
            store(vm.roots[1], i, load(vm.roots[0], i * 1000));
        vm.roots[0] = 0;
        collect(MIDDEN_COLLECT_FULL);
        leaves_make(&vm.roots[0], COUNT);
        for (size_t i = 0; i < survivors; i++)
            gc_set_pinned(vm.mutator, load(vm.roots[1], i), false);
        check_most_move(&vm.roots[0], COUNT);
        vm_stop();
    }
}

PlanTest(pinning, a_pin_is_no_root, PINS | PRECISE)
{
    vm_start("heap-size=8M");
    vm.roots[0] = MAKE(.kind = WEAK, .slots = 2);
    gc_set_pinned(vm.mutator, store_leaf(&vm.roots[0], 0, 0), true);
    gc_set_pinned(vm.mutator, STORE_NEW(&vm.roots[0], 1, .data_bytes = MIB), true);
    collect(MIDDEN_COLLECT_FULL);
    CHECK_EQ(load_weak(vm.roots[0], 0), traits.cleared);
    CHECK_EQ(load_weak(vm.roots[0], 1), traits.cleared);
}

/* Workers that reach the holder contend for its header, while another scans it for the barrier. */
PlanTest(pinning, an_old_pinned_object_among_young_ones_keeps_its_new_child, PINS | GENERATIONAL)
{
    enum { REFERRERS = 100000, ROUNDS = 40 };
    vm_start("heap-size=64M, verify=off");
    vm.roots[0] = MAKE(.slots = 1);
    gc_set_pinned(vm.mutator, vm.roots[0], true);
    collect(MIDDEN_COLLECT_YOUNG);
    for (size_t round = 0; round < ROUNDS; round++) {
        store_leaf(&vm.roots[0], 0, round);
        vm.roots[1] = MAKE(.kind = ARRAY, .slots = REFERRERS);
        for (size_t i = 0; i < REFERRERS; i++)
            gc_write_initial(vm.mutator, vm.roots[1], i, vm.roots[0]);
        collect(MIDDEN_COLLECT_YOUNG);
        churn(KIB);
        CHECK_OBJECT(load(vm.roots[0], 0), round);
    }
}

PlanTest(pinning, an_object_that_fits_no_gap_between_pins_gets_a_clean_block, PINS | COLLECTS)
{
    enum { STRIDE_BYTES = 2 * KIB, COUNT = 4 * MIB / STRIDE_BYTES };
    vm_start("heap-size=8M, nursery-size=8M");
    vm.roots[0] = MAKE(.kind = ARRAY, .slots = COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        gc_set_pinned(vm.mutator, store_leaf(&vm.roots[0], i, i), true);
        MAKE(.data_bytes = STRIDE_BYTES - 48);
    }
    collect(MIDDEN_COLLECT_FULL);
    MAKE(.data_bytes = 2 * STRIDE_BYTES);
    leaves_check(vm.roots[0]);
}
