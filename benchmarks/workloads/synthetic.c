/* A mutator made of parameters, for varying one property at a time. Each thread runs all of it.
 *
 * An object is either short-lived, and waits in a small ring of roots, or a survivor, which is
 * listed on a wheel under the tick at which it dies. A slot only ever refers to a survivor that
 * dies no sooner than its holder, so pointers never change a lifetime, and frees are exact. */
#include "layer/mutator.h"

#include "layer/distribution.h"

enum { WHEEL }; /* the task's roots */
enum distribution { FIXED, UNIFORM, EXPONENTIAL, PARETO };
#define DISTRIBUTIONS "fixed|uniform|exponential|pareto"

enum {
    RECENT_OBJECTS = 64,
    SURVIVORS_PER_TICK = 16,
    LONGEST_LIFETIME = 16, /* in means */
    LARGEST_SIZE = 4096,   /* in means */
    MUTATION_REACH = 8,    /* how far along a list a mutation looks for its object */
};

/* The other slots follow `next`. Then come raw words, of which the last is the object's stamp. */
struct cell {
    object_header header;
    struct cell *next;
    struct cell *links[];
};

#define LEAST_BYTES (sizeof(struct cell) + sizeof(uint64_t))

struct model {
    struct mutator *mutator;
    struct task *task;
    enum distribution sizes, lifetimes;
    double extra_words; /* the mean, beyond the least object */
    double density, pinned;
    uint64_t mean_ticks, wheel_ticks;
    uint64_t now; /* the tick; 0 when the timed run begins */
};

static double draw(struct rng *rng, enum distribution distribution, double most)
{
    double sample = distribution == FIXED         ? 1
                    : distribution == UNIFORM     ? 2 * rng_unit(rng)
                    : distribution == EXPONENTIAL ? rng_exponential(rng)
                                                  : rng_pareto(rng);
    return sample < most ? sample : most;
}

/* Up or down at random, which keeps the mean. */
static uint64_t round_fairly(struct rng *rng, double amount)
{
    return (uint64_t)(int64_t)(amount + rng_unit(rng));
}

static uint64_t draw_lifetime(const struct model *model)
{
    struct rng *rng = &model->task->rng;
    return round_fairly(rng, draw(rng, model->lifetimes, LONGEST_LIFETIME) * model->mean_ticks);
}

/* What is left of the life of an object found alive, in a steady state. */
static uint64_t draw_remaining_lifetime(const struct model *model)
{
    for (;;) {
        uint64_t ticks = rng_below(&model->task->rng, LONGEST_LIFETIME * model->mean_ticks);
        if (ticks < draw_lifetime(model))
            return ticks;
    }
}

static object_slot *list_at(const struct model *model, uint64_t tick)
{
    return &((struct array *)model->task->roots[WHEEL])->items[tick & (model->wheel_ticks - 1)];
}

static size_t link_count(const struct cell *cell) { return header_slots(cell->header) - 1; }

static uint64_t *stamp_of(struct cell *cell)
{
    return (uint64_t *)cell + header_words(cell->header) - 1;
}

/* A survivor that lives at least until `death`; NULL if none is found. */
static struct cell *pick_target(const struct model *model, uint64_t death)
{
    struct cell *target = *list_at(model, death + rng_below(&model->task->rng, model->mean_ticks));
    return target ? target : *list_at(model, death);
}

static struct cell *cell_new(const struct model *model, uint64_t death)
{
    struct rng *rng = &model->task->rng;
    uint64_t words = round_fairly(rng, draw(rng, model->sizes, LARGEST_SIZE) * model->extra_words);
    uint64_t links = round_fairly(rng, model->density * (double)(int64_t)words);
    links = links < OBJECT_MAX_SLOTS ? links : OBJECT_MAX_SLOTS - 1;
    struct shape shape = {.bytes = LEAST_BYTES + words * OBJECT_WORD_BYTES,
                          .slots = (uint16_t)(1 + links),
                          .pinned = rng_unit(rng) < model->pinned};
    struct cell *cell = object_allocate(model->mutator, shape);
    *stamp_of(cell) = rng->state;
    for (uint64_t i = 0; i < links; i++)
        object_init(model->mutator, cell, &cell->links[i], pick_target(model, death));
    return cell;
}

static size_t survivor_add(const struct model *model, uint64_t death)
{
    struct cell *cell = cell_new(model, death);
    object_init(model->mutator, cell, &cell->next, *list_at(model, death));
    object_write(model->mutator, model->task->roots[WHEEL], list_at(model, death), cell);
    return object_bytes(cell);
}

static uint64_t cell_read(struct cell *cell)
{
    struct cell *target = link_count(cell) ? cell->links[0] : NULL;
    return checksum_chain(*stamp_of(cell), target ? *stamp_of(target) : 0);
}

static void list_free(struct mutator *mutator, struct cell *cell)
{
    for (struct cell *next; BACKEND_FREES && cell; cell = next) {
        next = cell->next;
        object_free(mutator, cell);
    }
}

/* Each of these reads objects for the last time, and drops them. */

static uint64_t recent_retire(const struct model *model, struct cell **root)
{
    uint64_t checksum = *root ? *stamp_of(*root) : 0;
    object_free(model->mutator, *root);
    *root = NULL;
    return checksum;
}

static uint64_t list_retire(const struct model *model, uint64_t tick)
{
    uint64_t checksum = 0;
    for (struct cell *cell = *list_at(model, tick); cell; cell = cell->next)
        checksum += cell_read(cell);
    list_free(model->mutator, *list_at(model, tick));
    object_write(model->mutator, model->task->roots[WHEEL], list_at(model, tick), NULL);
    return checksum;
}

static uint64_t recents_retire(const struct model *model, struct cell **recent)
{
    uint64_t checksum = 0;
    for (int i = 0; i < RECENT_OBJECTS; i++)
        checksum += recent_retire(model, &recent[i]);
    return checksum;
}

/* Redirects one slot of a survivor. Does nothing if it finds none with a slot. */
static void mutate(const struct model *model)
{
    struct rng *rng = &model->task->rng;
    uint64_t death = model->now + rng_below(rng, model->mean_ticks);
    struct cell *cell = *list_at(model, death);
    uint64_t skips = rng_below(rng, MUTATION_REACH);
    for (uint64_t i = 0; cell && cell->next && (i < skips || link_count(cell) == 0); i++)
        cell = cell->next;
    if (cell && link_count(cell) > 0) {
        struct cell **slot = &cell->links[rng_below(rng, link_count(cell))];
        object_write(model->mutator, cell, slot, pick_target(model, death));
    }
}

static struct model model_of(struct mutator *mutator, struct task *task)
{
    const struct job *job = task->job;
    uint64_t mean_bytes = job_integer(job, "mean-size");
    struct model model = {
        .mutator = mutator,
        .task = task,
        .sizes = (enum distribution)job_integer(job, "sizes"),
        .lifetimes = (enum distribution)job_integer(job, "lifetimes"),
        .extra_words = (double)(mean_bytes - LEAST_BYTES) / OBJECT_WORD_BYTES,
        .density = job_real(job, "density"),
        .pinned = job_real(job, "pinned"),
        .mean_ticks = 1 + job_integer(job, "live") / mean_bytes / SURVIVORS_PER_TICK,
        .wheel_ticks = 1,
    };
    /* A target's tick lies up to one mean beyond the latest death. */
    while (model.wheel_ticks <= (LONGEST_LIFETIME + 1) * model.mean_ticks)
        model.wheel_ticks *= 2;
    return model;
}

static void setup(struct mutator *mutator, struct task *task)
{
    struct model model = model_of(mutator, task);
    task->roots[WHEEL] = array_new(mutator, OBJECT_ARRAY, model.wheel_ticks);
    for (uint64_t bytes = 0, live = job_integer(task->job, "live"); bytes < live;)
        bytes += survivor_add(&model, draw_remaining_lifetime(&model));
}

static uint64_t run(struct mutator *mutator, struct task *task)
{
    struct model model = model_of(mutator, task);
    double survival = job_real(task->job, "survival"), mutation = job_real(task->job, "mutation");
    uint64_t volume = job_integer(task->job, "volume"), survivors = 0, checksum = 0;
    struct cell *recent[RECENT_OBJECTS] = {NULL};
    struct frame frame;
    frame_push(mutator, &frame, recent, RECENT_OBJECTS);
    for (uint64_t bytes = 0, step = 0; bytes < volume; step++) {
        if (rng_unit(&task->rng) >= survival) {
            struct cell **root = &recent[step % RECENT_OBJECTS];
            checksum += recent_retire(&model, root);
            *root = cell_new(&model, model.now);
            bytes += object_bytes(*root);
        } else {
            bytes += survivor_add(&model, model.now + draw_lifetime(&model));
            if (++survivors % SURVIVORS_PER_TICK == 0) {
                checksum += recents_retire(&model, recent);
                checksum = checksum_chain(checksum, list_retire(&model, model.now++));
            }
        }
        for (uint64_t left = round_fairly(&task->rng, mutation); left > 0; left--)
            mutate(&model);
    }
    checksum += recents_retire(&model, recent);
    frame_pop(mutator, &frame);
    return checksum;
}

static void teardown(struct mutator *mutator, struct task *task)
{
    struct array *wheel = task->roots[WHEEL];
    for (size_t tick = 0; BACKEND_FREES && tick < object_tail_words(wheel); tick++)
        list_free(mutator, wheel->items[tick]);
    object_free(mutator, wheel);
}

static const char *unsupported(const struct job *job)
{
    return BACKEND_HAS_PINNED || job_real(job, "pinned") == 0 ? NULL : "it cannot pin objects";
}

static const struct param params[] = {
    PARAM_SIZE,
    {"live", PARAM_BYTES, "what the survivors come to, which sets their mean lifetime",
     .value = "10M", .small = "256K", .large = "80M", .min = 4096, .max = 1e11},
    {"volume", PARAM_BYTES, "what the timed run allocates", .value = "120M", .small = "4M",
     .large = "1G", .max = 1e15},
    {"sizes", PARAM_CHOICE, "the distribution of sizes, above the least of 24 bytes",
     .value = "uniform", .choices = DISTRIBUTIONS},
    {"mean-size", PARAM_BYTES, "of an object", .value = "96", .min = LEAST_BYTES, .max = 1048576},
    {"survival", PARAM_REAL, "the share of objects that survive; the rest die almost at once",
     .value = "0.1", .max = 1},
    {"lifetimes", PARAM_CHOICE, "the distribution of the survivors' lifetimes",
     .value = "exponential", .choices = DISTRIBUTIONS},
    {"density", PARAM_REAL, "the share of an object's words, past the first three, that are slots",
     .value = "0.2", .max = 1},
    {"mutation", PARAM_REAL, "stores into survivors for each allocation", .value = "0.1",
     .max = 1000},
    {"pinned", PARAM_REAL, "the share of objects that may never move", .value = "0", .max = 1},
    {0},
};

WORKLOAD(.name = "synthetic", .summary = "Sizes, lifetimes, pointers, mutation and pins to order",
         .params = params, .unsupported = unsupported, .setup = setup, .run = run,
         .teardown = teardown)
