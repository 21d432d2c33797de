/* The pacer's choice between a concurrent cycle and a full collection. */
#include "tests/support/units.h"

#include "plans/parts/pacer.h"

/* After a cycle in which all of the room was used, and which left this much of it. */
static enum md_kind next_kind(struct md_pacer *pacer, size_t room_bytes, size_t slack_bytes,
                              bool outrun)
{
    struct md_outlook outlook = {.last_kind = MD_CONCURRENT,
                                 .reusable_bytes = room_bytes,
                                 .spent_bytes = pacer->room_bytes,
                                 .outrun = outrun,
                                 .slack_bytes = slack_bytes};
    return md_pacer_next(pacer, &outlook).kind;
}

Test(pacer, full_collections_take_over_after_a_failure_until_the_heap_is_defragmented)
{
    struct md_pacer pacer = {0};
    cr_assert_eq(next_kind(&pacer, MD_MIB, 8 * MD_MIB, false), MD_CONCURRENT);
    cr_assert_eq(next_kind(&pacer, MD_MIB, 8 * MD_MIB, true), MD_FULL);
    cr_assert_eq(next_kind(&pacer, 3 * MD_MIB, 8 * MD_MIB, false), MD_FULL);
    cr_assert_eq(next_kind(&pacer, 5 * MD_MIB, 8 * MD_MIB, false), MD_CONCURRENT);
    cr_assert_eq(next_kind(&pacer, MD_MIB, 8 * MD_MIB, false), MD_CONCURRENT);
}

Test(pacer, a_failure_in_a_heap_that_is_only_tight_leads_to_another_cycle)
{
    struct md_pacer pacer = {0};
    cr_assert_eq(next_kind(&pacer, MD_MIB, MD_MIB, true), MD_CONCURRENT);
}

Test(pacer, a_cycle_is_tried_again_when_full_collections_do_not_help)
{
    struct md_pacer pacer = {0};
    cr_assert_eq(next_kind(&pacer, MD_MIB, 8 * MD_MIB, true), MD_FULL);
    for (int fulls = 1; next_kind(&pacer, MD_MIB, 8 * MD_MIB, false) == MD_FULL; fulls++)
        cr_assert_lt(fulls, 6);
}

Test(pacer, a_full_collection_straight_after_a_failure_says_nothing_of_packing)
{
    struct md_pacer pacer = {0};
    cr_assert_eq(next_kind(&pacer, MD_MIB, 8 * MD_MIB, true), MD_FULL);
    struct md_outlook compacted = {.last_kind = MD_FULL, .clean_bytes = 8 * MD_MIB};
    cr_assert_eq(md_pacer_next(&pacer, &compacted).kind, MD_CONCURRENT);
}
