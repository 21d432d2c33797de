/* Which blocks to evacuate: the values of `defrag-select`. To add one, write it and list it. */
#include "defrag.h"

/* The paper's: lower a threshold on the spill count while the survivors are likely to fit. */
static void spill(struct midden_defrag *defrag, void *data)
{
    (void)data;
    double limit_lines = (double)(defrag->available_lines + defrag->clean_lines) / 0.99;
    double required_lines = 0;
    unsigned threshold = defrag->max_spills + 1;
    while (threshold > 2 && limit_lines > required_lines) {
        threshold--;
        limit_lines -= (double)defrag->available_by_spills[threshold];
        required_lines += (double)defrag->marked_by_spills[threshold];
    }
    for (size_t i = 0; i < defrag->block_count; i++) {
        struct midden_defrag_block *block = midden_defrag_block(defrag, i);
        block->source = block->spills >= threshold;
    }
    defrag->threshold = threshold;
}

static double hole_count(const struct midden_defrag_block *block, void *data)
{
    (void)data;
    return block->holes > 1 ? block->holes : 0;
}

/* The most holes first. A block with one hole is not fragmented. */
static void holes(struct midden_defrag *defrag, void *data)
{
    midden_defrag_take_best(defrag, hole_count, data);
}

static double emptiness(const struct midden_defrag_block *block, void *data)
{
    (void)data;
    double share = 1 - (double)block->live_bytes / (double)MD_BLOCK_BYTES;
    return share >= 1.0 / 16 ? share : 0;
}

/* The emptiest first: the most memory back for each byte that is copied. */
static void occupancy(struct midden_defrag *defrag, void *data)
{
    midden_defrag_take_best(defrag, emptiness, data);
}

static double draw(const struct midden_defrag_block *block, void *counter)
{
    (void)block;
    return (double)md_mix(++*(uint64_t *)counter) / (double)UINT64_MAX;
}

/* A control: any blocks, as many as fit. */
static void at_random(struct midden_defrag *defrag, void *data)
{
    (void)data;
    uint64_t counter = defrag->random;
    midden_defrag_take_best(defrag, draw, &counter);
}

/* Every block: objects are copied until the room runs out. */
static void all(struct midden_defrag *defrag, void *data)
{
    (void)data;
    for (size_t i = 0; i < defrag->block_count; i++)
        midden_defrag_block(defrag, i)->source = true;
}

const struct md_plugin md_defrag_selectors[] = {
    {"spill", .selector = spill},
    {"holes", .selector = holes},
    {"occupancy", .selector = occupancy},
    {"random", .selector = at_random},
    {"all", .selector = all},
    {0},
};
