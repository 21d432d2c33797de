/* The roots, all of them ambiguous: stacks, static data, added ranges, uncollectable objects. */
#ifndef LG_ROOTS_H
#define LG_ROOTS_H

#include "adapter.h"

/* Lists the static data, and stops the world before the loader can change it. */
void lg_roots_list_and_stop(struct md_world *world);

/* The heap's ambiguous_roots hook. */
void lg_roots_visit(struct midden_heap *heap, void (*found)(md_ref object, void *data), void *data);

/* How much the last visit read. */
size_t lg_roots_bytes(void);

#endif
