/* A column store: large arrays that are resized, shifted and scanned with bulk copies. Half hold
 * raw numbers, and half hold slots, of which some refer to boxes. Each thread has its own store. */
#include "layer/mutator.h"

#include <string.h>

enum { COLUMNS }; /* the task's roots */
enum {
    LENGTH_DOUBLINGS = 8, /* from the shortest array to the longest */
    BOXED_ONE_IN = 16,
    SHIFT_ONE_IN = 8, /* the part of an array that a shift drops */
    SCAN_STRIDE = 8,  /* a word of each cache line */
};

struct numbers {
    object_header header;
    uint64_t items[];
};

struct box {
    object_header header;
    uint64_t number;
};

static bool holds_slots(size_t index) { return index % 2; }

static void *column_at(const struct task *task, size_t index)
{
    return ((struct array *)task->roots[COLUMNS])->items[index];
}

/* Each doubling of length is as likely as any other. */
static size_t random_length(struct task *task, size_t longest)
{
    size_t half = longest >> (1 + rng_below(&task->rng, LENGTH_DOUBLINGS));
    return half + rng_below(&task->rng, half);
}

/* Gives a column new items from `first` on. */
static void column_fill(struct mutator *mutator, struct task *task, size_t index, size_t first)
{
    uint64_t base = rng_next(&task->rng) >> 2;
    size_t length = object_tail_words(column_at(task, index));
    if (!holds_slots(index)) {
        struct numbers *numbers = column_at(task, index);
        for (size_t i = first; i < length; i++)
            numbers->items[i] = base + i;
        return;
    }
    for (size_t i = first; i < length; i++) {
        void *item = immediate_of((intptr_t)((base + i) >> 1));
        if ((base + i) % BOXED_ONE_IN == 0) {
            struct box *box = data_new(mutator, sizeof *box);
            box->number = base + i;
            item = box;
        }
        struct array *array = column_at(task, index);
        object_write(mutator, array, &array->items[i], item);
    }
}

static void boxes_free(struct mutator *mutator, struct task *task, size_t index, size_t first,
                       size_t end)
{
    struct array *array = column_at(task, index);
    for (size_t i = first; BACKEND_FREES && holds_slots(index) && i < end; i++)
        if (!is_immediate(array->items[i]))
            object_free(mutator, array->items[i]);
}

static void items_copy(struct mutator *mutator, size_t index, void *to, const void *items,
                       size_t count)
{
    if (holds_slots(index))
        object_copy(mutator, to, object_slots(to), items, count);
    else
        memmove(object_slots(to), items, count * sizeof(uint64_t));
}

static void column_resize(struct mutator *mutator, struct task *task, size_t index, size_t length)
{
    void *column = holds_slots(index) ? array_new(mutator, OBJECT_ARRAY, length)
                                      : data_new(mutator, array_bytes(length));
    void *old = column_at(task, index);
    size_t kept = 0;
    if (old) {
        size_t old_length = object_tail_words(old);
        kept = old_length < length ? old_length : length;
        items_copy(mutator, index, column, object_slots(old), kept);
        boxes_free(mutator, task, index, kept, old_length);
        object_free(mutator, old);
    }
    struct array *columns = task->roots[COLUMNS];
    object_write(mutator, columns, &columns->items[index], column);
    column_fill(mutator, task, index, kept);
}

/* Drops the oldest items, in place, and appends as many. */
static void column_shift(struct mutator *mutator, struct task *task, size_t index)
{
    void *column = column_at(task, index);
    size_t dropped = object_tail_words(column) / SHIFT_ONE_IN;
    size_t kept = object_tail_words(column) - dropped;
    boxes_free(mutator, task, index, 0, dropped);
    items_copy(mutator, index, column, object_slots(column) + dropped, kept);
    column_fill(mutator, task, index, kept);
}

static uint64_t column_scan(const struct task *task, size_t index)
{
    uint64_t sum = 0;
    const struct numbers *numbers = column_at(task, index);
    const struct array *array = column_at(task, index);
    /* An odd stride for slots, so that it meets the boxes wherever they fall. */
    for (size_t i = 0; i < object_tail_words(array); i += SCAN_STRIDE - holds_slots(index)) {
        if (!holds_slots(index))
            sum += numbers->items[i];
        else if (is_immediate(array->items[i]))
            sum += (uint64_t)immediate_value(array->items[i]);
        else
            sum += ((const struct box *)array->items[i])->number;
    }
    return sum;
}

static size_t longest_length(const struct job *job)
{
    return job_integer(job, "largest") / OBJECT_WORD_BYTES;
}

static void setup(struct mutator *mutator, struct task *task)
{
    size_t count = job_integer(task->job, "columns"), longest = longest_length(task->job);
    task->roots[COLUMNS] = array_new(mutator, OBJECT_ARRAY, count);
    for (size_t index = 0; index < count; index++)
        column_resize(mutator, task, index, random_length(task, longest));
}

static uint64_t run(struct mutator *mutator, struct task *task)
{
    size_t count = job_integer(task->job, "columns"), longest = longest_length(task->job);
    uint64_t checksum = 0;
    for (uint64_t left = job_integer(task->job, "steps"); left > 0; left--) {
        size_t index = rng_below(&task->rng, count);
        if (rng_below(&task->rng, 4) == 0)
            column_shift(mutator, task, index);
        else
            column_resize(mutator, task, index, random_length(task, longest));
        checksum = checksum_chain(checksum, column_scan(task, rng_below(&task->rng, count)));
    }
    return checksum;
}

static void teardown(struct mutator *mutator, struct task *task)
{
    for (size_t index = 0; index < object_tail_words(task->roots[COLUMNS]); index++) {
        boxes_free(mutator, task, index, 0, object_tail_words(column_at(task, index)));
        object_free(mutator, column_at(task, index));
    }
    object_free(mutator, task->roots[COLUMNS]);
}

static const struct param params[] = {
    PARAM_SIZE,
    {"columns", PARAM_INTEGER, "how many arrays are alive", .value = "96", .small = "16",
     .large = "256", .min = 1, .max = 1e7},
    {"largest", PARAM_BYTES, "the longest array; the shortest is 256 times less", .value = "1M",
     .small = "128K", .large = "4M", .min = 2048, .max = 4e9},
    {"steps", PARAM_INTEGER, "how many arrays are resized or shifted", .value = "3000",
     .small = "300", .large = "10000", .max = 1e12},
    {0},
};

WORKLOAD(.name = "arrays", .summary = "Large arrays of numbers and references, copied in bulk",
         .params = params, .setup = setup, .run = run, .teardown = teardown)
