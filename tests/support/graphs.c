/* Builds and checks the tests' stock object graphs. */
#include "graphs.h"

#include <stdlib.h>

bool list_try_push(value *root, size_t bytes)
{
    value cell = TRY_MAKE(.slots = 1, .data_bytes = bytes - MIN_CELL_BYTES,
                          .id = *root ? id_of(*root) + 1 : 0);
    if (!cell)
        return false;
    gc_write_initial(vm.mutator, cell, 0, *root);
    *root = cell;
    return true;
}

void list_grow(value *root, size_t cells, size_t bytes)
{
    for (size_t i = 0; i < cells; i++)
        CHECK_THAT(list_try_push(root, bytes),
                   "out of memory at cell %zu of %zu, of %zu bytes, with %zu of %zu in use", i,
                   cells, bytes, (size_t)stats().used_bytes, (size_t)stats().heap_bytes);
}

size_t list_exhaust(value *root, size_t bytes)
{
    size_t cells = 0;
    while (list_try_push(root, bytes))
        cells++;
    return cells;
}

size_t list_thin(value list, size_t stride)
{
    size_t kept = 0;
    for (; list; list = load(list, 0), kept++) {
        value next = list;
        for (size_t i = 0; next && i < stride; i++)
            next = load(next, 0);
        store(list, 0, next);
    }
    return kept;
}

size_t list_length(value list)
{
    size_t length = 0;
    for (uint64_t previous = UINT64_MAX; list; list = load(list, 0), length++) {
        CHECK_THAT(id_of(list) < previous && is_intact(list, id_of(list)),
                   "cell %zu of a list, at %p, is damaged", length, object_of(list));
        previous = id_of(list);
    }
    return length;
}

size_t fragment(value *root, size_t bytes, size_t cell_bytes, size_t stride)
{
    list_grow(root, bytes / cell_bytes, cell_bytes);
    collect(MIDDEN_COLLECT_FULL);
    return list_thin(*root, stride);
}

value tree_make(unsigned depth)
{
    value node = MAKE(.slots = 2, .id = depth);
    struct midden_frame frame;
    gc_frame_push(vm.mutator, &frame, &node, 1);
    for (size_t i = 0; depth && i < 2; i++) {
        value child = tree_make(depth - 1);
        store(node, i, child);
    }
    gc_frame_pop(vm.mutator, &frame);
    return node;
}

void tree_check(value tree, unsigned depth)
{
    CHECK_OBJECT(tree, depth);
    if (!depth)
        return;
    CHECK_NE(load(tree, 0), load(tree, 1));
    tree_check(load(tree, 0), depth - 1);
    tree_check(load(tree, 1), depth - 1);
}

void leaves_make(value *root, size_t count)
{
    *root = MAKE(.kind = ARRAY, .slots = count);
    for (size_t i = 0; i < count; i++)
        store_leaf(root, i, i);
}

void leaves_check(value array)
{
    for (size_t i = 0; i < header_slots(header_of(array)); i++)
        CHECK_OBJECT(load(array, i), i);
}

value *slots_snapshot(value object)
{
    size_t bytes = header_slots(header_of(object)) * sizeof(value);
    value *snapshot = malloc(bytes);
    CHECK(snapshot);
    return memcpy(snapshot, slots_of(object), bytes);
}

size_t slots_changed(value object, const value *snapshot)
{
    size_t changed = 0;
    for (size_t i = 0; i < header_slots(header_of(object)); i++)
        changed += load(object, i) != snapshot[i];
    return changed;
}
