/* The interpreter's heap, on Midden. No other file depends on the plan, so the rest is compiled
 * once for all of them; a runtime that wants the last few percent puts the fast paths in a header.
 */
#include "binding.h"

#include <midden/instantiate.h>

#include <stdio.h>
#include <stdlib.h>

struct heap {
    struct midden_mutator *mutator;
    scm *bottom;
    scm *const *top;
};

static void visit_stack(struct midden_root_visitor *visitor, void *data)
{
    const struct heap *heap = data;
    if (heap->bottom)
        midden_visit_roots(visitor, heap->bottom, (size_t)(*heap->top - heap->bottom));
}

void heap_set_roots(struct heap *heap, scm *bottom, scm *const *top)
{
    heap->bottom = bottom;
    heap->top = top;
}

scm heap_allocate(struct heap *heap, enum type type, size_t length, const scm *initial)
{
    if (length > SIZE_MAX >> HEADER_LENGTH_SHIFT)
        return 0;
    uintptr_t *object = midden_allocate(heap->mutator, object_bytes(type, length));
    if (!object)
        return 0;
    *object = length << HEADER_LENGTH_SHIFT | (uintptr_t)type << HEADER_TYPE_SHIFT;
    for (size_t i = 0; initial && i < length; i++)
        midden_write_initial(heap->mutator, object, &slots_of((scm)object)[i], (void *)initial[i]);
    return (scm)object;
}

void heap_store(struct heap *heap, scm object, size_t index, scm v)
{
    midden_write(heap->mutator, (void *)object, &slots_of(object)[index], (void *)v);
}

scm heap_load_weak(struct heap *heap, scm table, size_t index)
{
    return (scm)midden_read_weak(heap->mutator, &slots_of(table)[index]);
}

void heap_collect(struct heap *heap) { midden_collect(heap->mutator, MIDDEN_COLLECT_FULL); }

struct heap *heap_open(void)
{
    struct midden_error error;
    struct midden_heap *memory = midden_heap_create(NULL, &error);
    if (!memory) {
        fprintf(stderr, "scheme: %s\n", error.message);
        return NULL;
    }
    struct heap *heap = calloc(1, sizeof *heap);
    if (heap)
        heap->mutator = midden_mutator_attach(memory, visit_stack, heap);
    if (heap && heap->mutator)
        return heap;
    fputs("scheme: no memory for a mutator\n", stderr);
    free(heap);
    midden_heap_destroy(memory);
    return NULL;
}

void heap_close(struct heap *heap)
{
    struct midden_heap *memory = midden_mutator_heap(heap->mutator);
    midden_mutator_detach(heap->mutator);
    midden_heap_destroy(memory);
    free(heap);
}
