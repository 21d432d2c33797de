/* The embedder's binding, with its defaults filled in. Only an instantiation includes this.
 *
 * binding.h describes the macros. The kit adds two, for objects that have no header, and never
 * move. MD_BINDING_HEADER(object) fetches a substitute, as from a side table. If a value is an
 * address in its object, and is decoded by such a table, MD_BINDING_DECODING_ENTRY(value) is the
 * address of its entry, which a trace prefetches. */
#ifndef MD_OBJECT_H
#define MD_OBJECT_H

#include <midden/kit/forwarding.h>

#include <assert.h>
#include <string.h>

MIDDEN_BEGIN_DECLS

#ifndef MIDDEN_BINDING_HEADER_OFFSET
#define MIDDEN_BINDING_HEADER_OFFSET 0
#endif
#ifndef MIDDEN_BINDING_FORWARDED_MASK
#define MIDDEN_BINDING_FORWARDED_MASK 7
#endif
#ifndef MIDDEN_BINDING_FORWARDED_TAG
#define MIDDEN_BINDING_FORWARDED_TAG (MIDDEN_BINDING_FORWARDED_MASK)
#endif
#ifdef MIDDEN_BINDING_INTERIOR_BYTES
#define MD_HAS_INTERIORS true
#else
#define MD_HAS_INTERIORS false
#define MIDDEN_BINDING_INTERIOR_BYTES(header) 0
#endif
#ifndef MIDDEN_BINDING_SLOT_KINDS
#define MIDDEN_BINDING_SLOT_KINDS 0
#endif
#define MD_HAS_KINDS ((MIDDEN_BINDING_SLOT_KINDS) != 0)
#ifdef MIDDEN_BINDING_IS_PAIR
#define MD_HAS_PAIRS true
#else
#define MD_HAS_PAIRS false
#define MIDDEN_BINDING_IS_PAIR(header) false
#endif
#ifdef MIDDEN_BINDING_IS_UNBARRIERED
#define MD_HAS_UNBARRIERED true
#else
#define MD_HAS_UNBARRIERED false
#define MIDDEN_BINDING_IS_UNBARRIERED(header) false
#endif
#ifndef MIDDEN_BINDING_TYPE_NAME
#define MIDDEN_BINDING_TYPE_NAME(object, header) NULL
#endif
#ifndef MIDDEN_BINDING_DECODE
#define MIDDEN_BINDING_DECODE(value) (value)
#endif
#ifndef MIDDEN_BINDING_ENCODE
#define MIDDEN_BINDING_ENCODE(value, to) (to)
#endif
#ifndef MIDDEN_BINDING_CLEARED
#define MIDDEN_BINDING_CLEARED 0
#endif

#define MD_FORWARDED_MASK ((uintptr_t)(MIDDEN_BINDING_FORWARDED_MASK))
static_assert(
    MD_FORWARDED_MASK != 0 && (MD_FORWARDED_MASK >> 16 == 0 || MD_FORWARDED_MASK << 16 == 0) &&
        ((MIDDEN_BINDING_FORWARDED_TAG) & ~MD_FORWARDED_MASK) == 0,
    "the forwarding mask must be within the low 16 bits or the high 16, and the tag within "
    "the mask");
static_assert(!((MIDDEN_BINDING_SLOT_KINDS)&MIDDEN_INTERIOR_POINTER) || MIDDEN_RECORDS_STARTS_,
              "for interior pointers, compile every file with -DMIDDEN_INTERIOR_POINTERS=1");

/* The binding's forwarding mask and tag. */
MD_INLINE struct md_forwarding md_binding_forwarding(void)
{
    struct md_forwarding bits = {MD_FORWARDED_MASK, (MIDDEN_BINDING_FORWARDED_TAG)};
    return bits;
}

/* The address that a value refers to, or 0. */
MD_INLINE uintptr_t md_decode(uintptr_t value) { return (uintptr_t)(MIDDEN_BINDING_DECODE(value)); }

/* The value that replaces `value` once its object has moved to `object`. */
MD_INLINE uintptr_t md_encode(uintptr_t value, md_ref object)
{
    uintptr_t to = (uintptr_t)object;
    (void)value;
    return (uintptr_t)(MIDDEN_BINDING_ENCODE(value, to));
}

/* The address of an object's header word. */
MD_INLINE midden_word *md_header_of(md_ref object)
{
    return (midden_word *)((char *)object + (MIDDEN_BINDING_HEADER_OFFSET));
}

/* What the binding's size and scan are handed for an object that stays where it is. */
#ifdef MD_BINDING_HEADER
#define MD_IS_HEADERLESS true
#else
#define MD_IS_HEADERLESS false
#define MD_BINDING_HEADER(object) md_load(md_header_of(object))
#endif

#ifdef MD_BINDING_DECODING_ENTRY
#define MD_DECODES_BY_TABLE true
#else
#define MD_DECODES_BY_TABLE false
#define MD_BINDING_DECODING_ENTRY(value) NULL
#endif

/* How far into its object a decoded address in the heap lies. Only a real header is ever replaced
 * by a forwarding word, so this works on an object that has moved. */
MD_INLINE size_t md_interior_bytes(uintptr_t address)
{
    if (!MD_HAS_INTERIORS)
        return 0;
    uintptr_t header = md_load(md_header_of((md_ref)address));
    return md_is_forwarding(header, md_binding_forwarding())
               ? 0
               : (size_t)(MIDDEN_BINDING_INTERIOR_BYTES(header));
}

/* An object's size, in bytes, rounded up to whole words. */
MD_INLINE size_t md_object_bytes(md_ref object, uintptr_t header)
{
    return md_round_up(midden_binding_size(object, header), MD_WORD_BYTES);
}

/* Two copies of a fixed size, which may overlap, cover any size up to twice that. */
MD_INLINE void md_copy_ends(char *to, const char *from, size_t bytes, size_t step_bytes)
{
    memcpy(to, from, step_bytes);
    memcpy(to + bytes - step_bytes, from + bytes - step_bytes, step_bytes);
}

/* As memcpy() for whole words, but with no call for up to 64 bytes. */
MD_INLINE void md_copy_words(char *to, const char *from, size_t bytes)
{
    if (md_likely(bytes - 16 <= 16))
        md_copy_ends(to, from, bytes, 16);
    else if (bytes - 32 <= 32)
        md_copy_ends(to, from, bytes, 32);
    else if (bytes == MD_WORD_BYTES)
        memcpy(to, from, MD_WORD_BYTES);
    else if (md_unlikely(bytes > 0))
        memcpy(to, from, bytes);
}

/* Copies an object. The original's header word may hold a claim by now, so the copy gets the saved
 * `header`. */
MD_INLINE void md_object_copy(md_ref to, md_ref from, uintptr_t header, size_t bytes)
{
    size_t after = (MIDDEN_BINDING_HEADER_OFFSET) + MD_WORD_BYTES;
    md_copy_words((char *)to, (const char *)from, after - MD_WORD_BYTES);
    *md_header_of(to) = header;
    md_copy_words((char *)to + after, (const char *)from + after, bytes - after);
}

MIDDEN_END_DECLS

#endif
