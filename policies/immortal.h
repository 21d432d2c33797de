/* The immortal space: bump allocation that nothing reclaims. It takes objects of any size. */
#ifndef MD_IMMORTAL_H
#define MD_IMMORTAL_H

#include "bump.h"

struct md_immortal_space {
    struct md_bump_space bump;
    struct md_vector objects; /* of md_ref, under the lock */
    size_t old_count;         /* those that a collection has seen */
};

void md_immortal_init(struct md_immortal_space *immortal, struct md_context *context,
                      const char *name);

/* Makes a root of an object that lies in the space. False without memory. */
bool md_immortal_enrol(struct md_immortal_space *immortal, md_ref object);

/* Marks the new objects, for good. Returns those that this collection must scan. */
md_ref *md_immortal_prepare(struct md_immortal_space *immortal,
                            const struct md_collection *collection, size_t *count);

#endif
