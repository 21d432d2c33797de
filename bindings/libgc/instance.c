/* The binding of libgc's objects, and the plan compiled with it. */
#include "kinds.h"
#include "shapes.h"

#include <midden/binding.h>

#define MIDDEN_BINDING_DECODE(value) lg_decode(value)
#define MD_BINDING_HEADER(object) (*lg_shape((uintptr_t)(object)))

MIDDEN_INLINE void scan_by_descriptor(void *object, struct midden_visitor visitor);

MIDDEN_INLINE size_t midden_binding_size(const void *object, uintptr_t header)
{
    return lg_bytes_in((uintptr_t)object, header);
}

MIDDEN_INLINE void midden_binding_scan(void *object, uintptr_t header,
                                       struct midden_visitor visitor)
{
    unsigned kind = lg_kind_in(header);
    if (md_likely(kind == LG_NORMAL || kind == LG_UNCOLLECTABLE))
        midden_visit_range(visitor, object, midden_binding_size(object, header) / MD_WORD_BYTES);
    else if (!lg_is_pointer_free(kind))
        scan_by_descriptor(object, visitor);
}

#include <midden/instantiate.h>

struct tracing_sink {
    struct lg_sink sink;
    struct md_tracer tracer;
};

struct reporting_sink {
    struct lg_sink sink;
    struct midden_visitor visitor;
};

/* Word by word, since a mark procedure may push a range that is gone when it returns. */
static void trace_words(struct lg_sink *sink, const midden_word *words, size_t count)
{
    struct md_tracer *tracer = &md_container_of(sink, struct tracing_sink, sink)->tracer;
    for (size_t i = 0; i < count; i++)
        midden_visit(md_visitor(MD_VISIT_PUSH, tracer), (void *)&words[i]);
}

static void report_words(struct lg_sink *sink, const midden_word *words, size_t count)
{
    void *reporter = md_container_of(sink, struct reporting_sink, sink)->visitor.state_;
    for (size_t i = 0; i < count; i++)
        midden_visit(md_visitor(MD_VISIT_REPORT, reporter), (void *)&words[i]);
}

/* With a tracer of its own, so that the drain's can stay in registers. Returns the list's top. */
static MD_NOINLINE md_entry *trace_by_descriptor(void *object, struct md_worker *worker,
                                                 md_entry *top)
{
    struct tracing_sink sink;
    sink.sink.push = trace_words;
    worker->list.top = top;
    md_tracer_load(&sink.tracer, worker, false, worker->trace->parallel);
    lg_kinds_scan((uintptr_t)object, &sink.sink);
    return sink.tracer.top;
}

MIDDEN_INLINE void scan_by_descriptor(void *object, struct midden_visitor visitor)
{
    if (visitor.mode_ == MD_VISIT_PUSH) {
        struct md_tracer *tracer = visitor.state_;
        tracer->top = trace_by_descriptor(object, tracer->worker, tracer->top);
    } else {
        struct reporting_sink sink = {{report_words}, visitor};
        lg_kinds_scan((uintptr_t)object, &sink.sink);
    }
}
