/* Lists, trees and fragmented heaps that the tests build, and then check. */
#ifndef TESTS_SUPPORT_GRAPHS_H
#define TESTS_SUPPORT_GRAPHS_H

#include "vm.h"

/* A list is linked through slot 0, and its ids fall towards the tail. `bytes` is a whole cell. */
enum { MIN_CELL_BYTES = OBJECT_PREFIX_BYTES + sizeof(value) };

bool list_try_push(value *root, size_t bytes);
void list_grow(value *root, size_t cells, size_t bytes);

/* Pushes until the heap is exhausted, and returns how many cells that took. */
size_t list_exhaust(value *root, size_t bytes);

/* Unlinks all but one cell in `stride`, and returns how many are left. */
size_t list_thin(value list, size_t stride);

/* Checks each cell, and counts them. */
size_t list_length(value list);

/* Leaves `bytes` of old cells of which one in `stride` is alive. Returns how many that is. */
size_t fragment(value *root, size_t bytes, size_t cell_bytes, size_t stride);

/* A full binary tree with depth + 1 levels. */
value tree_make(unsigned depth);
void tree_check(value tree, unsigned depth);

/* An array of leaves whose ids are their indices. */
void leaves_make(value *root, size_t count);
void leaves_check(value array);

/* A copy of an object's slots that is no root, and how many of them have changed since. */
value *slots_snapshot(value object);
size_t slots_changed(value object, const value *snapshot);

#endif
