/* When to defragment: the values of `defrag-trigger`. To add one, write it and list it. */
#include "defrag.h"

static bool never(const struct midden_defrag_state *state, void *data)
{
    (void)state;
    (void)data;
    return false;
}

/* As Jikes RVM: only when a plain collection has not been enough. */
static bool emergency(const struct midden_defrag_state *state, void *data)
{
    (void)data;
    return state->emergency;
}

/* As mmtk-core: also when memory ran out with holes left, so that they were too small to use. */
static bool exhausted(const struct midden_defrag_state *state, void *data)
{
    (void)data;
    return state->emergency || (state->exhausted && state->recyclable_blocks > 0);
}

/* As Whippet: from a tenth of the heap lost between survivors, until it is under a twentieth. */
static bool fragmented(const struct midden_defrag_state *state, void *data)
{
    (void)data;
    return state->emergency || state->fragmentation >= (state->defragmented_last ? 0.05 : 0.10);
}

static bool always(const struct midden_defrag_state *state, void *data)
{
    return !never(state, data);
}

const struct md_plugin md_defrag_triggers[] = {
    {"never", .trigger = never},         {"emergency", .trigger = emergency},
    {"exhausted", .trigger = exhausted}, {"fragmented", .trigger = fragmented},
    {"always", .trigger = always},       {0},
};
