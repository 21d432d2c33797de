/* The calls that are made of plain allocations: copies, resizing, and other spellings. */
#include "shapes.h"

#include <errno.h>
#include <string.h>

LG_EXPORT void *GC_realloc(void *object, size_t bytes)
{
    if (!object)
        return GC_malloc(bytes);
    if (bytes == 0) {
        GC_free(object);
        return NULL;
    }
    if (GC_base(object) != object)
        lg_fail("GC_realloc: %p is not the start of an object, or was freed before", object);
    unsigned kind = lg_kind_of((uintptr_t)object);
    if (kind == LG_TYPED || kind == LG_TYPED_ARRAY)
        lg_fail("GC_realloc: %p is a typed object, which cannot be resized", object);
    size_t old_bytes = lg_bytes_of((uintptr_t)object);
    if (bytes <= old_bytes - lg_shapes.extra_bytes &&
        (bytes >= old_bytes / 2 || old_bytes == MD_GRANULE_BYTES)) {
        /* What is cut off must keep nothing alive, and be zero if the object grows again. */
        if (!lg_is_pointer_free(kind))
            memset((char *)object + bytes, 0, old_bytes - bytes);
        return object;
    }
    void *resized = GC_generic_malloc(bytes, (int)kind);
    if (resized) {
        memcpy(resized, object, md_min(bytes, old_bytes));
        GC_free(object);
    }
    return resized;
}

LG_EXPORT char *GC_strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = GC_generic_malloc(length + 1, LG_POINTER_FREE);
    if (!copy) {
        errno = ENOMEM;
        return NULL;
    }
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

LG_EXPORT char *GC_strdup(const char *text) { return text ? GC_strndup(text, SIZE_MAX / 2) : NULL; }

LG_EXPORT int GC_posix_memalign(void **object, size_t alignment_bytes, size_t bytes)
{
    if (alignment_bytes < MD_WORD_BYTES || (alignment_bytes & (alignment_bytes - 1)))
        return EINVAL;
    void *aligned = GC_memalign(alignment_bytes, bytes);
    if (aligned)
        *object = aligned;
    return aligned ? 0 : ENOMEM;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are definitions. */
#define OF_KIND(name, kind)                                                                        \
    LG_EXPORT void *name(size_t bytes) { return GC_generic_malloc(bytes, kind); }
#define OF_ANY_KIND(name)                                                                          \
    LG_EXPORT void *name(size_t bytes, int kind) { return GC_generic_malloc(bytes, kind); }
/* NOLINTEND(bugprone-macro-parentheses) */

OF_KIND(GC_malloc_uncollectable, LG_UNCOLLECTABLE)
OF_KIND(GC_malloc_atomic_uncollectable, LG_POINTER_FREE_UNCOLLECTABLE)
OF_KIND(GC_malloc_stubborn, LG_NORMAL)
OF_ANY_KIND(GC_malloc_kind)
OF_ANY_KIND(GC_malloc_kind_global)
OF_ANY_KIND(GC_generic_malloc_ignore_off_page)
OF_ANY_KIND(GC_generic_or_special_malloc)

/* A program that was compiled for debugging gets plain objects, with no header and no checks.
 * Most of its calls add a file name and a line, which a C function is free to leave unread. */
OF_KIND(GC_debug_malloc, LG_NORMAL)
OF_KIND(GC_debug_malloc_atomic, LG_POINTER_FREE)
OF_KIND(GC_debug_malloc_atomic_ignore_off_page, LG_POINTER_FREE)
OF_KIND(GC_debug_malloc_atomic_uncollectable, LG_POINTER_FREE_UNCOLLECTABLE)
OF_KIND(GC_debug_malloc_ignore_off_page, LG_NORMAL)
OF_KIND(GC_debug_malloc_replacement, LG_NORMAL)
OF_KIND(GC_debug_malloc_stubborn, LG_NORMAL)
OF_KIND(GC_debug_malloc_uncollectable, LG_UNCOLLECTABLE)
OF_ANY_KIND(GC_debug_generic_or_special_malloc)

LG_EXPORT const size_t GC_debug_header_size = 0;
LG_EXPORT size_t GC_get_debug_header_size(void) { return 0; }
LG_EXPORT void GC_debug_free(void *object) { GC_free(object); }
LG_EXPORT void *GC_debug_realloc(void *object, size_t bytes) { return GC_realloc(object, bytes); }
LG_EXPORT char *GC_debug_strdup(const char *text) { return GC_strdup(text); }
LG_EXPORT char *GC_debug_strndup(const char *text, size_t most) { return GC_strndup(text, most); }
LG_EXPORT void GC_debug_register_displacement(size_t offset) { GC_register_displacement(offset); }

LG_EXPORT void *GC_debug_realloc_replacement(void *object, size_t bytes)
{
    return GC_realloc(object, bytes);
}

/* No collection is incremental, so a store needs no barrier. */
LG_EXPORT void GC_ptr_store_and_dirty(void **slot, void *value) { *slot = value; }
LG_EXPORT void GC_debug_ptr_store_and_dirty(void **slot, void *value) { *slot = value; }

/* The checks that a program may ask for. Each returns its first argument, or ends the program. */

LG_EXPORT void *GC_is_visible(void *address)
{
    if ((uintptr_t)address % MD_WORD_BYTES)
        lg_fail("GC_is_visible: %p is misaligned, so a pointer there is never seen", address);
    return address;
}

LG_EXPORT void *GC_is_valid_displacement(void *address)
{
    uintptr_t object = lg_find((uintptr_t)address);
    if (lg_is_in_heap((uintptr_t)address) &&
        (!object || !lg_is_displacement((uintptr_t)address - object)))
        lg_fail("GC_is_valid_displacement: %p keeps no object alive", address);
    return address;
}

LG_EXPORT void *GC_same_obj(void *address, void *other)
{
    if (GC_base(address) != GC_base(other))
        lg_fail("GC_same_obj: %p and %p are not in the same object", address, other);
    return address;
}

LG_EXPORT void *GC_pre_incr(char **pointer, ptrdiff_t bytes)
{
    return *pointer = GC_same_obj(*pointer + bytes, *pointer);
}

LG_EXPORT void *GC_post_incr(char **pointer, ptrdiff_t bytes)
{
    return (char *)GC_pre_incr(pointer, bytes) - bytes;
}
