/* The large-object space: each object has a run of pages to itself, and never moves.
 * The space's blocks are those in which an object starts. */
#ifndef MD_LARGE_H
#define MD_LARGE_H

#include "space.h"

void md_large_init(struct md_space *large, struct md_context *context);
void md_large_prepare(struct md_space *large, const struct md_collection *collection);

/* The object on whose pages `address` lies, or NULL. */
md_ref md_large_find(const struct md_space *large, uintptr_t address);

/* The size of an object's run of pages. */
size_t md_large_bytes(const struct md_space *large, md_ref object);

/* Frees an object that nothing will use again, without waiting for a collection. */
void md_large_free(struct md_space *large, md_ref object);

/* Takes pages for one object, which is left for the caller to zero. */
void *md_allocator_take_pages(struct md_allocator *allocator, size_t bytes);

#endif
