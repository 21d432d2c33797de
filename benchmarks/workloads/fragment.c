/* Phases whose object sizes and lifetimes differ. Each fills memory and then drops nearly all of
 * it, leaving scattered survivors; the holes between them do not fit the next phase's objects.
 * A base of data that lasts the whole run keeps the waste of a plan that cannot move within 3x. */
#include "layer/mutator.h"

/* The task's roots. */
enum {
    BASE,        /* a list */
    WORKING_SET, /* this phase's long-lived objects */
    RECENT,      /* a ring of short-lived ones */
    SURVIVORS,   /* a list for each of the last few phases */
};

enum { RECENT_LENGTH = 16 };

struct item {
    object_header header;
    struct item *next;
    uint64_t words[];
};

static const struct phase {
    uint32_t min_bytes, max_bytes;
    unsigned short_lived_percent; /* of its allocations, once the working set is full */
} phases[] = {
    {24, 64, 0},   {1024, 3072, 50},   {96, 320, 80},  {4096, 8192, 20},
    {32, 160, 90}, {20000, 60000, 50}, {320, 1024, 0},
};

static struct item *item_new(struct mutator *mutator, struct task *task, const struct phase *phase)
{
    size_t bytes =
        phase->min_bytes + rng_below(&task->rng, phase->max_bytes - phase->min_bytes + 1);
    struct item *item = object_new(mutator, bytes, 1);
    uint64_t stamp = rng_next(&task->rng);
    for (size_t i = 0, words = object_tail_words(item); i < words; i++)
        item->words[i] = stamp + i;
    return item;
}

static uint64_t list_consume(struct mutator *mutator, struct item *item, uint64_t checksum)
{
    for (struct item *next; item; item = next) {
        uint64_t sum = 0;
        for (size_t i = 0, words = object_tail_words(item); i < words; i++)
            sum += item->words[i];
        checksum = checksum_chain(checksum, sum);
        next = item->next;
        object_free(mutator, item);
    }
    return checksum;
}

/* Puts `item` into one of the task's arrays, and consumes the list that it displaces. */
static uint64_t replace(struct mutator *mutator, struct array *array, size_t index,
                        struct item *item, uint64_t checksum)
{
    checksum = list_consume(mutator, array->items[index], checksum);
    object_write(mutator, array, &array->items[index], item);
    return checksum;
}

static uint64_t empty(struct mutator *mutator, struct array *array, uint64_t checksum)
{
    for (size_t i = 0; i < object_tail_words(array); i++)
        checksum = replace(mutator, array, i, NULL, checksum);
    return checksum;
}

static uint64_t churn(struct mutator *mutator, struct task *task, const struct phase *phase,
                      size_t count, uint64_t checksum)
{
    size_t allocations = count + (size_t)((double)count * job_real(task->job, "turnover"));
    for (size_t i = 0; i < allocations; i++) {
        struct item *item = item_new(mutator, task, phase);
        if (i >= count && rng_below(&task->rng, 100) < phase->short_lived_percent)
            checksum = replace(mutator, task->roots[RECENT], i % RECENT_LENGTH, item, checksum);
        else
            checksum = replace(mutator, task->roots[WORKING_SET],
                               i < count ? i : rng_below(&task->rng, count), item, checksum);
    }
    return checksum;
}

/* Takes a few objects out of the working set, and returns them as a list. */
static struct item *pick_survivors(struct mutator *mutator, struct task *task)
{
    double share = job_real(task->job, "survival");
    struct array *set = task->roots[WORKING_SET];
    struct item *list = NULL;
    for (size_t i = 0; i < object_tail_words(set); i++) {
        if (rng_unit(&task->rng) >= share)
            continue;
        struct item *item = set->items[i];
        object_write(mutator, item, &item->next, list);
        object_write(mutator, set, &set->items[i], NULL);
        list = item;
    }
    return list;
}

static void build_base(struct mutator *mutator, struct task *task)
{
    static const struct phase sizes = {.min_bytes = 32, .max_bytes = 256};
    for (uint64_t bytes = 0, wanted = job_integer(task->job, "base"); bytes < wanted;) {
        struct item *item = item_new(mutator, task, &sizes);
        object_init(mutator, item, &item->next, task->roots[BASE]);
        task->roots[BASE] = item;
        bytes += object_bytes(item);
    }
}

static uint64_t run(struct mutator *mutator, struct task *task)
{
    uint64_t live_bytes = job_integer(task->job, "live"), checksum = 0;
    uint64_t lifetime = job_integer(task->job, "lifetime");
    build_base(mutator, task);
    task->roots[RECENT] = array_new(mutator, OBJECT_ARRAY, RECENT_LENGTH);
    task->roots[SURVIVORS] = array_new(mutator, OBJECT_ARRAY, lifetime);

    for (uint64_t number = 0; number < job_integer(task->job, "phases"); number++) {
        const struct phase *phase = &phases[number % (sizeof phases / sizeof *phases)];
        size_t count =
            1 + live_bytes / ((phase->min_bytes + phase->max_bytes) / 2 + OBJECT_WORD_BYTES);
        task->roots[WORKING_SET] = array_new(mutator, OBJECT_ARRAY, count);
        checksum = churn(mutator, task, phase, count, checksum);

        struct item *survivors = pick_survivors(mutator, task);
        checksum = replace(mutator, task->roots[SURVIVORS], number % lifetime, survivors, checksum);
        checksum = empty(mutator, task->roots[RECENT], checksum);
        checksum = empty(mutator, task->roots[WORKING_SET], checksum);
        object_free(mutator, task->roots[WORKING_SET]);
        task->roots[WORKING_SET] = NULL;
    }
    checksum = list_consume(mutator, task->roots[BASE], checksum);
    task->roots[BASE] = NULL;
    return empty(mutator, task->roots[SURVIVORS], checksum);
}

static void teardown(struct mutator *mutator, struct task *task)
{
    object_free(mutator, task->roots[RECENT]);
    object_free(mutator, task->roots[SURVIVORS]);
}

static const struct param params[] = {
    PARAM_SIZE,
    {"live", PARAM_BYTES, "the working set of each phase", .value = "8M", .small = "384K",
     .large = "64M", .min = 1024, .max = 0x1p36},
    {"base", PARAM_BYTES, "data that lasts through all phases", .value = "16M", .small = "768K",
     .large = "128M", .max = 0x1p36},
    {"phases", PARAM_INTEGER, "how many; their sizes repeat after seven", .value = "14",
     .small = "7", .min = 1, .max = 1e6},
    {"turnover", PARAM_REAL, "allocation in a phase after it fills, in working sets", .value = "2",
     .max = 1e6},
    {"survival", PARAM_REAL, "the share of a working set that outlives its phase", .value = "0.03",
     .max = 1},
    {"lifetime", PARAM_INTEGER, "the phases that those survivors last", .value = "3", .min = 1,
     .max = 1e6},
    {0},
};

WORKLOAD(.name = "fragment", .summary = "Sizes and lifetimes that shift by phase, leaving holes",
         .params = params, .run = run, .teardown = teardown)
