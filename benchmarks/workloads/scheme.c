/* The Scheme interpreter of doc/examples/scheme, running its example programs. This file gives it
 * the harness's heap in place of its own. Each thread has an interpreter of its own. */
#include "layer/mutator.h"

#include "../../doc/examples/scheme/value.h"

#include <stdio.h>

/* What the interpreter's heap.h declares. */
#define SCHEME_HEAP_H

struct heap {
    struct mutator *mutator;
    scm *bottom;
    scm *const *top;
};

/* An object's tag is its type, and above that, how many bytes pad a string to a whole word. */
enum { TYPE_BITS = 4 };

static inline enum type type_of(scm object)
{
    return (enum type)(object_tag((void *)object) % (1 << TYPE_BITS));
}

static inline size_t length_of(scm object)
{
    size_t words = object_bytes((void *)object) / OBJECT_WORD_BYTES - 1;
    if (type_of(object) != TYPE_STRING)
        return words;
    return words * OBJECT_WORD_BYTES - (object_tag((void *)object) >> TYPE_BITS);
}

static inline scm *slots_of(scm object) { return (scm *)object + 1; }
static inline char *bytes_of(scm object) { return (char *)slots_of(object); }

static void heap_set_roots(struct heap *heap, scm *bottom, scm *const *top)
{
    heap->bottom = bottom;
    heap->top = top;
}

LAYER_INLINE void roots_push(struct heap *heap, struct frame *frame)
{
    frame_push(heap->mutator, frame, heap->bottom, (size_t)(*heap->top - heap->bottom));
}

static inline scm heap_allocate(struct heap *heap, enum type type, size_t length,
                                const scm *initial)
{
    struct shape shape = {.kind = OBJECT_ARRAY, .bytes = array_bytes(length), .tag = type};
    if (type == TYPE_STRING) {
        shape.kind = OBJECT_DATA;
        shape.bytes = sizeof(object_header) + length;
        shape.tag |= (object_round(length) - length) << TYPE_BITS;
    } else if (type == TYPE_WEAK_TABLE) {
        shape.kind = OBJECT_WEAK;
    } else if (type != TYPE_VECTOR && type != TYPE_CODE) {
        shape.kind = OBJECT_PLAIN;
        shape.slots = (uint16_t)length;
    }
    struct frame frame;
    roots_push(heap, &frame);
    void *object = object_allocate(heap->mutator, shape);
    frame_pop(heap->mutator, &frame);
    for (size_t i = 0; initial && i < length; i++)
        object_init(heap->mutator, object, &object_slots(object)[i], (void *)initial[i]);
    return (scm)object;
}

static inline void heap_store(struct heap *heap, scm object, size_t index, scm v)
{
    object_write(heap->mutator, (void *)object, &slots_of(object)[index], (void *)v);
}

static inline scm heap_load_weak(struct heap *heap, scm table, size_t index)
{
    return (scm)object_read_weak(heap->mutator, &slots_of(table)[index]);
}

static void heap_collect(struct heap *heap)
{
    struct frame frame;
    roots_push(heap, &frame);
    mutator_collect(heap->mutator);
    frame_pop(heap->mutator, &frame);
}

static inline bool heap_has_hooks(struct heap *heap) { return hooked(heap->mutator); }

static inline size_t heap_label(struct heap *heap, const char *name)
{
    return call_label(heap->mutator, name);
}

static inline void heap_call_enter(struct heap *heap, size_t label)
{
    HOOK(call_enter, heap->mutator, (midden_label)label);
}

static inline void heap_call_exit(struct heap *heap) { CALL_EXIT(heap->mutator); }

/* NOLINTBEGIN(bugprone-suspicious-include): one unit, so that the functions above are inlined. */
#include "../../doc/examples/scheme/compile.c"
#include "../../doc/examples/scheme/execute.c"
#include "../../doc/examples/scheme/prelude.c"
#include "../../doc/examples/scheme/primitives.c"
#include "../../doc/examples/scheme/print.c"
#include "../../doc/examples/scheme/read.c"
#include "../../doc/examples/scheme/scheme.c"
#include "../../doc/examples/scheme/symbols.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* Each program defines a procedure of its own name, and has a parameter of that name too. */
static const struct {
    const char *name, *text;
} programs[] = {
#include "scheme-programs.inc"
};

static void checksum_output(const char *text, size_t length, void *data)
{
    uint64_t *checksum = data;
    for (size_t i = 0; i < length; i++)
        *checksum = checksum_chain(*checksum, (unsigned char)text[i]);
}

static uint64_t run(struct mutator *mutator, struct task *task)
{
    struct heap heap = {.mutator = mutator};
    uint64_t checksum = 0;
    struct scheme *vm = scheme_create(&heap, checksum_output, &checksum);
    if (!vm)
        workload_out_of_memory(sizeof *vm);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        const char *name = programs[i].name;
        unsigned long argument = job_integer(task->job, name);
        char call[64];
        snprintf(call, sizeof call, "(write (%s %lu))", name, argument);
        if (argument == 0)
            continue;
        HOOK(call_enter_request, mutator, call_label(mutator, name));
        if (scheme_run(vm, name, programs[i].text) != SCHEME_OK ||
            scheme_run(vm, name, call) != SCHEME_OK)
            workload_corrupt("%s", scheme_error(vm));
        CALL_EXIT(mutator);
    }
    scheme_destroy(vm);
    return checksum;
}

static const char *unsupported(const struct job *job)
{
    (void)job;
    return BACKEND_FREES ? "Scheme programs never say when an object is dead" : NULL;
}

static const struct param params[] = {
    PARAM_SIZE,
    {"deriv", PARAM_INTEGER, "derivatives to take; 0 skips a program", .value = "60", .small = "1",
     .large = "1000", .max = 1e7},
    {"destruct", PARAM_INTEGER, "records to sort in place", .value = "6000", .small = "100",
     .large = "100000", .max = 1e8},
    {"nqueens", PARAM_INTEGER, "the side of the board", .value = "8", .small = "5", .large = "10",
     .max = 16},
    {"primes", PARAM_INTEGER, "primes to sieve", .value = "400", .small = "30", .large = "2000",
     .max = 1e5},
    {"rewrite", PARAM_INTEGER, "implications in the theorem", .value = "4", .small = "1",
     .large = "6", .max = 12},
    {"words", PARAM_INTEGER, "symbols to intern", .value = "30000", .small = "500",
     .large = "500000", .max = 1e9},
    {0},
};

WORKLOAD(.name = "scheme", .summary = "A Scheme interpreter on classic allocation-heavy programs",
         .params = params, .unsupported = unsupported, .run = run)
