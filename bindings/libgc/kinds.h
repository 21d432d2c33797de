/* Objects whose pointers a descriptor locates: those of a program's own kinds, and typed ones. */
#ifndef LG_KINDS_H
#define LG_KINDS_H

#include "threads.h"

/* Pushes the words of such an object that may be pointers. It may run a mark procedure. */
void lg_kinds_scan(uintptr_t object, struct lg_sink *sink);

/* Dies, in the caller's name, unless objects of that kind can be allocated. */
void lg_kinds_check(const char *caller, int kind);

#endif
