/* The `verify` option: checks the heap around each collection, with a traversal of its own.
 * Both calls need the world stopped, and do nothing unless the option is on. */
#ifndef MD_VERIFY_H
#define MD_VERIFY_H

#include "heap.h"

/* Every reachable object is sound, and before a young collection the barrier has missed none. */
void md_verify_before(struct midden_heap *heap);

/* Every reachable object is sound and has survived, and the graph has kept its shape. */
void md_verify_after(struct midden_heap *heap);

#endif
