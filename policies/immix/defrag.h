/* Immix defragmentation: asks the trigger whether, and the selector where. */
#ifndef MD_IMMIX_DEFRAG_H
#define MD_IMMIX_DEFRAG_H

#include "immix.h"

/* The stock ones, in triggers.c and selectors.c. */
extern const struct md_plugin md_defrag_triggers[];
extern const struct md_plugin md_defrag_selectors[];

/* Condemns the sources of a full collection, before its marks are cleared. False if none. */
bool md_defrag_choose_sources(struct md_immix_space *immix, const struct md_collection *collection);

#endif
