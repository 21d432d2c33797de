/* Sessions that come and go, with data memoised about them in ephemeron tables, a weak list of
 * them, and finalizers on the handles that some own. Each thread has its own sessions.
 *
 * A memo refers back to its key, and is itself a key in the next table. The tables are
 * direct-mapped, so a live key loses its memo only to another key, never to the collector, and the
 * checksum does not depend on when the dead are cleared. Without a collector, the program takes a
 * session out of each table and closes its handle when it drops it. */
#include "layer/mutator.h"

enum { LEVELS = 3, TABLE_ENTRIES_PER_SESSION = 2, STATE_WORDS = 14, POLL_STEPS = 64 };
enum { SESSIONS, OBSERVERS, KEY, TABLES }; /* the task's roots; LEVELS tables */

struct handle {
    object_header header;
    uint64_t id, seal;
};

/* A session, or a memo. */
struct item {
    object_header header;
    struct item *key;
    struct handle *handle;
    uint64_t id, hash, uses;
    uint64_t state[STATE_WORDS];
};

static struct item *item_new(struct mutator *mutator, uint64_t id)
{
    struct item *item = object_new(mutator, sizeof *item, 2);
    item->id = id;
    item->hash = scramble(id);
    for (int i = 0; i < STATE_WORDS; i++)
        item->state[i] = item->hash + i;
    return item;
}

/* The key slot for an item. The value slot follows it. */
static object_slot *entry_of(const struct task *task, unsigned level, const struct item *key)
{
    struct array *table = task->roots[TABLES + level];
    return &table->items[2 * (key->hash % (object_tail_words(table) / 2))];
}

static object_slot *observer_of(const struct task *task, uint64_t id)
{
    struct array *observers = task->roots[OBSERVERS];
    return &observers->items[id % object_tail_words(observers)];
}

static void handle_close(struct mutator *mutator, struct handle *handle)
{
    if (handle->seal != scramble(handle->id))
        workload_corrupt("a handle was finalized twice, or is damaged");
    handle->seal = ~handle->seal;
    object_free(mutator, handle);
}

/* What a program with no collector does to an entry: frees its memo, and the memos of that. */
static void entry_clear(struct mutator *mutator, struct task *task, unsigned level,
                        object_slot *entry)
{
    struct item *memo = entry[1];
    entry[0] = entry[1] = NULL;
    if (memo && level + 1 < LEVELS && *entry_of(task, level + 1, memo) == memo)
        entry_clear(mutator, task, level + 1, entry_of(task, level + 1, memo));
    object_free(mutator, memo);
}

static void session_free(struct mutator *mutator, struct task *task, struct item *session)
{
    if (*entry_of(task, 0, session) == session)
        entry_clear(mutator, task, 0, entry_of(task, 0, session));
    if (*observer_of(task, session->id) == session)
        *observer_of(task, session->id) = NULL;
    if (session->handle)
        handle_close(mutator, session->handle);
    object_free(mutator, session);
}

/* Replaces KEY with its memo, which is made if the table lacks it. */
static void memo_follow(struct mutator *mutator, struct task *task, unsigned level)
{
    struct item *key = task->roots[KEY], *memo;
    object_slot *entry = entry_of(task, level, key);
    if (object_read_weak(mutator, entry) == key) {
        memo = object_read_weak(mutator, entry + 1);
        if (!memo || memo->key != key)
            workload_corrupt("an ephemeron with a live key lost its value");
    } else {
        memo = item_new(mutator, key->hash);
        key = task->roots[KEY];
        object_init(mutator, memo, &memo->key, key);
        entry = entry_of(task, level, key);
        if (BACKEND_FREES)
            entry_clear(mutator, task, level, entry);
        object_write(mutator, task->roots[TABLES + level], entry, key);
        object_write(mutator, task->roots[TABLES + level], entry + 1, memo);
    }
    task->roots[KEY] = memo;
}

static uint64_t session_use(struct mutator *mutator, struct task *task, size_t place)
{
    uint64_t checksum = 0;
    task->roots[KEY] = ((struct array *)task->roots[SESSIONS])->items[place];
    for (unsigned level = 0; level < LEVELS; level++) {
        memo_follow(mutator, task, level);
        struct item *memo = task->roots[KEY];
        checksum = checksum_chain(checksum, memo->state[memo->uses++ % STATE_WORDS]);
    }
    task->roots[KEY] = NULL;
    return checksum;
}

/* Puts a new session in `place`, and drops the one that was there. */
static void session_open(struct mutator *mutator, struct task *task, size_t place, uint64_t id,
                         double handle_share)
{
    task->roots[KEY] = item_new(mutator, id);
    if (rng_unit(&task->rng) < handle_share) {
        struct handle *handle = data_new(mutator, sizeof *handle);
        handle->id = id;
        handle->seal = scramble(id);
        struct item *owner = task->roots[KEY];
        object_write(mutator, owner, &owner->handle, handle);
        finalizer_add(mutator, handle);
    }
    struct array *sessions = task->roots[SESSIONS];
    if (BACKEND_FREES && sessions->items[place])
        session_free(mutator, task, sessions->items[place]);
    object_write(mutator, sessions, &sessions->items[place], task->roots[KEY]);
    object_write(mutator, task->roots[OBSERVERS], observer_of(task, id), task->roots[KEY]);
}

/* What these find depends on the collector, so it is checked but kept out of the checksum. */
static void poll_the_dead(struct mutator *mutator, struct task *task)
{
    for (struct handle *handle; (handle = finalizer_take(mutator));)
        handle_close(mutator, handle);
    object_slot *slot = observer_of(task, rng_next(&task->rng));
    const struct item *session = object_read_weak(mutator, slot);
    if (session &&
        (observer_of(task, session->id) != slot || session->hash != scramble(session->id)))
        workload_corrupt("a weak slot refers to something other than its session");
}

static void setup(struct mutator *mutator, struct task *task)
{
    size_t count = job_integer(task->job, "sessions");
    double handle_share = job_real(task->job, "handles");
    task->roots[SESSIONS] = array_new(mutator, OBJECT_ARRAY, count);
    task->roots[OBSERVERS] = array_new(mutator, OBJECT_WEAK, count);
    for (unsigned level = 0; level < LEVELS; level++)
        task->roots[TABLES + level] =
            array_new(mutator, OBJECT_EPHEMERONS, 2 * count * TABLE_ENTRIES_PER_SESSION);
    for (size_t place = 0; place < count; place++) {
        session_open(mutator, task, place, place, handle_share);
        session_use(mutator, task, place);
    }
}

static uint64_t run(struct mutator *mutator, struct task *task)
{
    size_t count = job_integer(task->job, "sessions");
    double handle_share = job_real(task->job, "handles");
    uint64_t steps = job_integer(task->job, "steps"), checksum = 0;
    for (uint64_t step = 0; step < steps; step++) {
        /* The low places turn over fastest, so most sessions are short and some are long. */
        double rank = rng_unit(&task->rng);
        size_t place = (size_t)(rank * rank * rank * (double)count);
        session_open(mutator, task, place, count + step, handle_share);
        checksum = checksum_chain(checksum, session_use(mutator, task, place));
        if (step % 4 == 0)
            checksum += session_use(mutator, task, rng_below(&task->rng, count));
        if (step % POLL_STEPS == 0)
            poll_the_dead(mutator, task);
    }
    return checksum;
}

static void teardown(struct mutator *mutator, struct task *task)
{
    struct array *sessions = task->roots[SESSIONS];
    for (size_t place = 0; BACKEND_FREES && place < object_tail_words(sessions); place++)
        session_free(mutator, task, sessions->items[place]);
    for (unsigned level = 0; level < LEVELS; level++)
        object_free(mutator, task->roots[TABLES + level]);
    object_free(mutator, task->roots[OBSERVERS]);
    object_free(mutator, sessions);
}

static const char *unsupported(const struct job *job)
{
    (void)job;
    return BACKEND_HAS_EPHEMERONS ? NULL : "it has no ephemerons";
}

static const struct param params[] = {
    PARAM_SIZE,
    {"sessions", PARAM_INTEGER, "how many are alive", .value = "16000", .small = "700",
     .large = "150000", .min = 1, .max = 1e8},
    {"steps", PARAM_INTEGER, "how many are opened", .value = "180000", .small = "8000",
     .large = "1700000", .max = 1e12},
    {"handles", PARAM_REAL, "the share of sessions that own a handle with a finalizer",
     .value = "0.1", .max = 1},
    {0},
};

WORKLOAD(.name = "weak", .summary = "Ephemeron tables, weak references and finalizers",
         .params = params, .unsupported = unsupported, .setup = setup, .run = run,
         .teardown = teardown)
