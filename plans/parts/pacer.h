/* The pacer: starts each concurrent cycle early enough for it to end before the heap fills. */
#ifndef MD_PACER_H
#define MD_PACER_H

#include <midden/kit/schedule.h>

struct md_pacer {
    size_t expected_bytes; /* that the mutators will allocate during a cycle; 0 if not known */
    size_t room_bytes;     /* at the last outlook */
    double lost_share;     /* of the room, to rounding and to holes that were too small */
    size_t fulls_left;     /* that may take the place of cycles, to defragment */
};

struct md_schedule md_pacer_next(struct md_pacer *pacer, const struct md_outlook *outlook);

#endif
