/* Keeps the ranges of roots, and scans them and the stacks. */
#include "roots.h"

#include "ledger.h"
#include "shapes.h"
#include "weak.h"

#include <link.h>

/* The processor itself does not prefetch into the next page. */
#define SCAN_AHEAD_BYTES 1024

struct range {
    uintptr_t start, end;
};

typedef int (*library_filter_fn)(const char *name, void *start, size_t bytes);

static struct lg_ledger added;      /* from the start of each range to its end */
static struct md_vector segments;   /* of ranges: the static data, as of this stop */
static struct md_vector excluded;   /* of ranges, in the order of their starts */
static bool are_cleared;            /* the program's own static data is no root any more */
static library_filter_fn has_roots; /* the program's choice among the libraries */
static size_t scanned_bytes;

size_t lg_roots_bytes(void) { return scanned_bytes; }

static struct range range_of(const struct dl_phdr_info *module, const ElfW(Phdr) * header)
{
    uintptr_t start = module->dlpi_addr + header->p_vaddr;
    return (struct range){start, start + header->p_memsz};
}

static bool contains(struct range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}

/* It leaves out what only the loader writes, and this library's own data. */
static int list_module(struct dl_phdr_info *module, size_t info_bytes, void *data)
{
    const ElfW(Phdr) *headers = module->dlpi_phdr;
    bool is_program = !*module->dlpi_name;
    struct range read_only = {0, 0};
    (void)info_bytes;
    (void)data;
    if (GC_no_dls && (!is_program || are_cleared))
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (headers[i].p_type == PT_GNU_RELRO)
            read_only = range_of(module, &headers[i]);
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        struct range range = range_of(module, &headers[i]);
        if (headers[i].p_type != PT_LOAD || !(headers[i].p_flags & PF_W) ||
            contains(range, (uintptr_t)&segments) ||
            (has_roots &&
             !has_roots(module->dlpi_name, (void *)range.start, range.end - range.start)))
            continue;
        if (contains(read_only, range.start))
            range.start = read_only.end;
        if (!md_vector_push(&segments, &range, sizeof range))
            lg_fail("there is no memory to list the static data");
    }
    return 0;
}

/* The loader's lock, which is recursive, is held throughout this one callback. */
static int list_and_stop(struct dl_phdr_info *module, size_t info_bytes, void *world)
{
    (void)module;
    (void)info_bytes;
    segments.count = 0;
    dl_iterate_phdr(list_module, NULL);
    lg_threads_interrupt(world);
    return 1;
}

void lg_roots_list_and_stop(struct md_world *world) { dl_iterate_phdr(list_and_stop, world); }

struct scan {
    struct lg_sink sink;
    void (*found)(md_ref object, void *data);
    void *data;
};

/* A stack may hold the only pointer into the middle of an object, whatever the displacements. */
MD_INLINE void scan_range(const struct scan *scan, struct range range, bool any_offset)
{
    const uintptr_t heap_base = lg_shapes.heap_base, heap_bytes = lg_shapes.heap_bytes;
    const midden_word *word = (midden_word *)md_round_up(range.start, MD_WORD_BYTES);
    const midden_word *end = (midden_word *)md_round_down(range.end, MD_WORD_BYTES);
    scanned_bytes += md_less(range.end, range.start);
    for (; word < end; word++) {
        __builtin_prefetch((const char *)word + SCAN_AHEAD_BYTES);
        uintptr_t value = md_load(word);
        if (md_likely(value - heap_base >= heap_bytes))
            continue;
        uintptr_t object = any_offset ? lg_find_or_shun(value) : lg_decode(value);
        if (object) {
            __builtin_prefetch((void *)object);
            scan->found((md_ref)object, scan->data);
        }
    }
}

static void scan_words(struct lg_sink *sink, const midden_word *words, size_t count)
{
    scan_range(md_container_of(sink, struct scan, sink),
               (struct range){(uintptr_t)words, (uintptr_t)(words + count)}, true);
}

static void scan_static(const struct scan *scan, struct range range)
{
    for (size_t i = 0; i < excluded.count; i++) {
        struct range gap = md_vector_items(&excluded, struct range)[i];
        scan_range(scan, (struct range){range.start, md_min(gap.start, range.end)}, false);
        range.start = md_max(range.start, gap.end);
    }
    scan_range(scan, range, false);
}

void lg_roots_visit(struct midden_heap *heap, void (*found)(md_ref object, void *data), void *data)
{
    struct scan scan = {{scan_words}, found, data};
    scanned_bytes = 0;
    MD_FOR_EACH_MUTATOR (mutator, heap)
        scan_range(&scan, (struct range){mutator->thread.stack_top, mutator->thread.stack_base},
                   true);
    for (size_t i = 0; i < segments.count; i++)
        scan_static(&scan, md_vector_items(&segments, struct range)[i]);
    LG_FOR_EACH_ENTRY(entry, &added)
    scan_static(&scan, (struct range){entry->key, entry->value});
    lg_shapes_visit_uncollectable(found, data);
    lg_finalizers_visit(&scan.sink);
    lg_threads_visit_results(&scan.sink);
    lg_self.sink = &scan.sink;
    if (GC_push_other_roots)
        GC_push_other_roots();
    lg_self.sink = NULL;
}

LG_EXPORT void GC_add_roots(void *start, void *end)
{
    if (!start || (uintptr_t)start >= (uintptr_t)end)
        return;
    lg_lock();
    struct lg_entry *entry = lg_ledger_add(&added, (uintptr_t)start);
    if (!entry)
        lg_fail("GC_add_roots: there is no memory for another range");
    entry->value = md_max(entry->value, (uintptr_t)end);
    lg_unlock();
}

LG_EXPORT void GC_remove_roots(void *start, void *end)
{
    lg_lock();
    LG_FOR_EACH_ENTRY(entry, &added)
    if (entry->key >= (uintptr_t)start && entry->value <= (uintptr_t)end)
        lg_ledger_remove(&added, entry);
    lg_unlock();
}

LG_EXPORT void GC_clear_roots(void)
{
    GC_remove_roots(NULL, (void *)UINTPTR_MAX);
    are_cleared = true;
}

LG_EXPORT void GC_exclude_static_roots(void *start, void *end)
{
    struct range range = {(uintptr_t)start, (uintptr_t)end};
    lg_lock();
    if (!md_vector_push(&excluded, &range, sizeof range))
        lg_fail("GC_exclude_static_roots: there is no memory for another range");
    struct range *ranges = excluded.items;
    for (size_t i = excluded.count - 1; i > 0 && ranges[i - 1].start > range.start; i--) {
        ranges[i] = ranges[i - 1];
        ranges[i - 1] = range;
    }
    lg_unlock();
}

LG_EXPORT void GC_clear_exclusion_table(void)
{
    lg_lock();
    excluded.count = 0;
    lg_unlock();
}

LG_EXPORT void GC_register_has_static_roots_callback(library_filter_fn filter)
{
    has_roots = filter;
}

static void push(const char *caller, const void *start, const void *end)
{
    uintptr_t first = md_round_up((uintptr_t)start, MD_WORD_BYTES);
    if (!lg_self.sink)
        lg_fail("%s is for GC_push_other_roots and mark procedures only", caller);
    lg_self.sink->push(lg_self.sink, (midden_word *)first,
                       md_less((uintptr_t)end, first) / MD_WORD_BYTES);
}

LG_EXPORT void GC_push_all(void *start, void *end) { push(__func__, start, end); }
LG_EXPORT void GC_push_all_eager(void *start, void *end) { push(__func__, start, end); }

/* Every collection is a full one, so all pages count as changed. */
LG_EXPORT void GC_push_conditional(void *start, void *end, int all)
{
    (void)all;
    push(__func__, start, end);
}

/* Marks are cleared before each trace, so one that is set between traces would mean nothing. */
LG_EXPORT void GC_set_mark_bit(const void *object)
{
    if (lg_self.sink)
        push(__func__, &object, &object + 1);
}

/* The two stack arguments are opaque to a mark procedure, which only hands them back. */
LG_EXPORT void *GC_mark_and_push(void *object, void *stack, void *stack_limit, void **source)
{
    (void)stack_limit;
    (void)source;
    push(__func__, &object, &object + 1);
    return stack;
}
