/* Decides when the next concurrent cycle starts. */
#include "pacer.h"

/* Defragmentation may be off, or defeated by pins. So after this many, a cycle is tried again. */
#define MOST_FULLS_IN_A_ROW 6

/* Estimates how many bytes of objects the free memory will hold, if as much of it is lost to
 * rounding and to small holes as in the last cycle. */
static size_t usable_bytes(struct md_pacer *pacer, const struct md_outlook *outlook)
{
    size_t taken_bytes = md_less(pacer->room_bytes, outlook->left_bytes);
    /* One huge request that failed says nothing of packing, hence the floor. */
    size_t spent_bytes = md_max(outlook->spent_bytes, taken_bytes / 4);
    if (taken_bytes > pacer->room_bytes / 16 && outlook->spent_bytes > 0)
        pacer->lost_share = (double)md_less(taken_bytes, spent_bytes) / (double)taken_bytes;
    pacer->room_bytes = outlook->clean_bytes + outlook->reusable_bytes;
    return (size_t)((double)pacer->room_bytes * (1 - pacer->lost_share));
}

/* A cycle moves nothing. If one has failed, and fragmentation has taken most of what is not live,
 * the next would fail sooner still. Full collections defragment, so they take over for a while. */
static bool wants_full(struct md_pacer *pacer, const struct md_outlook *outlook, size_t room_bytes)
{
    if (room_bytes >= (outlook->clean_bytes + outlook->slack_bytes) / 2)
        pacer->fulls_left = 0;
    else
        pacer->fulls_left = outlook->outrun ? MOST_FULLS_IN_A_ROW : md_less(pacer->fulls_left, 1);
    return pacer->fulls_left > 0;
}

struct md_schedule md_pacer_next(struct md_pacer *pacer, const struct md_outlook *outlook)
{
    size_t room_bytes = usable_bytes(pacer, outlook);
    /* A late start costs a concurrent mode failure, which is a long pause, and an early one only
     * some extra marking. So the estimate rises at once and falls slowly. */
    if (outlook->outrun)
        pacer->expected_bytes = 2 * md_max(pacer->expected_bytes, outlook->raced_bytes);
    else if (outlook->last_kind == MD_CONCURRENT)
        pacer->expected_bytes = md_max(outlook->raced_bytes, pacer->expected_bytes / 4 * 3);
    if (wants_full(pacer, outlook, room_bytes))
        return md_full_when_exhausted();
    pacer->expected_bytes = md_min(pacer->expected_bytes, room_bytes);
    size_t lead_bytes = pacer->expected_bytes
                            ? pacer->expected_bytes + pacer->expected_bytes / 2 + room_bytes / 8
                            : room_bytes / 2;
    /* Cycles that ran back to back would keep finding the same objects. */
    return (struct md_schedule){MD_CONCURRENT,
                                md_max(md_less(room_bytes, lead_bytes), room_bytes / 8), NULL};
}
