/* The binding of libgc's objects, and the plan compiled with it. */
#include <midden/binding.h>

#include "kinds.h"
#include "shapes.h"

#define MIDDEN_BINDING_DECODE(value) lg_decode(value)
#define MD_BINDING_HEADER(object) (*lg_shape((uintptr_t)(object)))
#define MD_BINDING_DECODING_ENTRY(value) lg_shape(value)

static void scan_by_descriptor(md_ref object, struct md_word_sink *sink)
{
    lg_kinds_scan((uintptr_t)object, sink);
}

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
        md_scan_out_of_line(visitor, object, scan_by_descriptor);
}

#include <midden/instantiate.h>
