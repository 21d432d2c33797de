/* Runs a user's program as a child, with a library of ours loaded into it. */
#ifndef HARNESS_PROGRAM_H
#define HARNESS_PROGRAM_H

#include <stddef.h>
#include <sys/types.h>

/* Zeroed memory, which the program maps by opening the file that `variable` then names. */
void *program_share_memory(const char *variable, size_t bytes);

/* Puts one of the command's helper files, or folders, first in a variable of the loader's. */
void program_load_from(const char *variable, const char *helper);

/* Returns the child, or -1 with errno set. If `own_id` is not NULL, the child writes its ID there
 * before the program starts. Signals that are sent to the command go on to the child, and it dies
 * with the command, until program_ended(). */
pid_t program_start(char **program, pid_t *own_id);
void program_ended(void);

#endif
