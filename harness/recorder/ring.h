/* The shared memory through which a recorded program tells `midden record` what it allocates.
 * What is in it survives a crash, an _exit() or an exec, which a buffer in the program would not.
 */
#ifndef HARNESS_RING_H
#define HARNESS_RING_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

/* Names a file that holds the ring. */
#define RING_VARIABLE "MIDDEN_RECORD_RING"

enum { RING_ENTRIES = 1 << 17 };

struct ring_entry {
    char operation; /* as in a trace: + - < > or !, and = for the start of a program */
    uint64_t address, bytes;
};

/* Each side releases its count when it is done with an entry, and acquires the other's. */
struct ring {
    pid_t recorder, subject;         /* the one process to record is the recorder's child */
    _Atomic unsigned other_programs; /* that loaded the library, and were not recorded */
    _Alignas(128) _Atomic uint64_t written;
    _Alignas(128) _Atomic uint64_t taken;
    _Alignas(128) struct ring_entry entries[RING_ENTRIES];
};

#endif
