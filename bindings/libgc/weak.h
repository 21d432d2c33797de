/* Disappearing links and finalizers, as a collection and an allocation meet them. */
#ifndef LG_WEAK_H
#define LG_WEAK_H

#include "threads.h"

/* In links.c, after the trace: before any object is revived for its finalizer, and after. */
void lg_links_clear_short(void);
void lg_links_finish(void);
size_t lg_links_count(void);

/* In finalizers.c. Reports the queue, and the data of every finalizer. */
void lg_finalizers_visit(struct lg_sink *sink);

/* After the trace: queues the objects whose turn has come, and revives all that they need. */
void lg_finalizers_select(void);

/* Outside the library: runs the queue, or tells the program to. True if any finalizer ran. */
bool lg_finalizers_attend(void);

size_t lg_finalizers_count(void);

#endif
