/* Batches of messages that pass through stages, a thread each, over bounded queues in the heap. The
 * first stage makes them, each middle one derives new messages from them, and the last keeps a
 * window of the latest. So every object dies on another thread than the one that made it.
 * --threads sets how many such pipelines run. */
#include "layer/mutator.h"

#include <stdlib.h>

enum { RINGS };                 /* the job's roots: each task's inbox, an array of batches */
enum { INPUT, OUTPUT, WINDOW }; /* the task's roots */
enum { BATCH_MESSAGES = 256, QUEUE_BATCHES = 8, BODY_SIZES = 8, MAX_TASKS = 1024 };

struct body {
    object_header header;
    uint64_t words[];
};

struct message {
    object_header header;
    struct body *body;
    uint64_t sequence;
};

/* The lock guards the counts, and the slots of the task's ring. */
struct queue {
    _Alignas(128) pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t sent, received;
};

static size_t body_words(uint64_t sequence) { return 2 + 3 * (sequence % BODY_SIZES); }

static struct array *ring_of(const struct job *job, unsigned index)
{
    return ((struct array *)job->roots[RINGS])->items[index];
}

/* Moves OUTPUT to the inbox of the next task. */
static void batch_send(struct mutator *mutator, struct task *task)
{
    struct queue *queue = (struct queue *)task->job->data + task->index + 1;
    CALL_ENTER(mutator, "send");
    mutator_lock(mutator, &queue->lock);
    while (queue->sent - queue->received == QUEUE_BATCHES)
        mutator_wait(mutator, &queue->changed, &queue->lock);
    struct array *ring = ring_of(task->job, task->index + 1);
    object_write(mutator, ring, &ring->items[queue->sent++ % QUEUE_BATCHES], task->roots[OUTPUT]);
    task->roots[OUTPUT] = NULL;
    mutator_unlock(mutator, &queue->lock);
    pthread_cond_signal(&queue->changed);
    CALL_EXIT(mutator);
}

/* Moves the next batch of the inbox to INPUT. */
static void batch_receive(struct mutator *mutator, struct task *task)
{
    struct queue *queue = (struct queue *)task->job->data + task->index;
    CALL_ENTER(mutator, "receive");
    mutator_lock(mutator, &queue->lock);
    while (queue->sent == queue->received)
        mutator_wait(mutator, &queue->changed, &queue->lock);
    struct array *ring = ring_of(task->job, task->index);
    object_slot *slot = &ring->items[queue->received++ % QUEUE_BATCHES];
    task->roots[INPUT] = *slot;
    object_write(mutator, ring, slot, NULL);
    mutator_unlock(mutator, &queue->lock);
    pthread_cond_signal(&queue->changed);
    CALL_EXIT(mutator);
}

static struct message *message_at(const struct task *task, int root, size_t index)
{
    return ((struct array *)task->roots[root])->items[index];
}

/* Adds a message to OUTPUT, and returns its body, to be filled in. */
static struct body *message_add(struct mutator *mutator, struct task *task, size_t index,
                                uint64_t sequence)
{
    struct message *message = object_new(mutator, sizeof *message, 1);
    message->sequence = sequence;
    struct array *batch = task->roots[OUTPUT];
    object_write(mutator, batch, &batch->items[index], message);
    struct body *body = data_new(mutator, array_bytes(body_words(sequence)));
    message = message_at(task, OUTPUT, index);
    object_write(mutator, message, &message->body, body);
    return body;
}

static void batch_free(struct mutator *mutator, struct array *batch)
{
    for (size_t i = 0; BACKEND_FREES && batch && i < BATCH_MESSAGES; i++) {
        struct message *message = batch->items[i];
        object_free(mutator, message->body);
        object_free(mutator, message);
    }
    object_free(mutator, batch);
}

static uint64_t batch_sum(const struct array *batch)
{
    uint64_t checksum = 0;
    for (size_t i = 0; i < BATCH_MESSAGES; i++) {
        const struct message *message = batch->items[i];
        uint64_t sum = message->sequence;
        for (size_t j = 0; j < body_words(message->sequence); j++)
            sum += message->body->words[j];
        checksum = checksum_chain(checksum, sum);
    }
    return checksum;
}

/* The stages. */

static void produce(struct mutator *mutator, struct task *task, uint64_t number)
{
    CALL_ENTER(mutator, "produce");
    task->roots[OUTPUT] = array_new(mutator, OBJECT_ARRAY, BATCH_MESSAGES);
    for (size_t i = 0; i < BATCH_MESSAGES; i++) {
        uint64_t sequence = number * BATCH_MESSAGES + i, content = rng_next(&task->rng);
        struct body *body = message_add(mutator, task, i, sequence);
        for (size_t j = 0; j < body_words(sequence); j++)
            body->words[j] = content + j;
    }
    batch_send(mutator, task);
    CALL_EXIT(mutator);
}

static void transform(struct mutator *mutator, struct task *task)
{
    CALL_ENTER(mutator, "transform");
    batch_receive(mutator, task);
    task->roots[OUTPUT] = array_new(mutator, OBJECT_ARRAY, BATCH_MESSAGES);
    for (size_t i = 0; i < BATCH_MESSAGES; i++) {
        uint64_t sequence = message_at(task, INPUT, i)->sequence;
        struct body *body = message_add(mutator, task, i, sequence);
        const struct body *source = message_at(task, INPUT, i)->body;
        for (size_t j = 0; j < body_words(sequence); j++)
            body->words[j] = source->words[j] * 5 + sequence;
    }
    batch_free(mutator, task->roots[INPUT]);
    task->roots[INPUT] = NULL;
    batch_send(mutator, task);
    CALL_EXIT(mutator);
}

/* Reads a batch as it enters the window, and another as it leaves. */
static uint64_t aggregate(struct mutator *mutator, struct task *task, uint64_t number)
{
    CALL_ENTER(mutator, "aggregate");
    batch_receive(mutator, task);
    struct array *window = task->roots[WINDOW];
    object_slot *slot = &window->items[number % object_tail_words(window)];
    uint64_t checksum = checksum_chain(batch_sum(task->roots[INPUT]), *slot ? batch_sum(*slot) : 0);
    batch_free(mutator, *slot);
    object_write(mutator, window, slot, task->roots[INPUT]);
    task->roots[INPUT] = NULL;
    CALL_EXIT(mutator);
    return checksum;
}

/* The job. */

static unsigned stages_after(const struct task *task)
{
    unsigned stages = (unsigned)job_integer(task->job, "stages");
    return stages - 1 - task->index % stages;
}

static bool prepare(struct job *job)
{
    uint64_t tasks = job->threads * job_integer(job, "stages");
    if (tasks > MAX_TASKS)
        return job_fail(job, "--threads times stages may be %d at most", MAX_TASKS);
    job->tasks = (unsigned)tasks;
    struct queue *queues = aligned_alloc(_Alignof(struct queue), tasks * sizeof *queues);
    if (!queues)
        return job_fail(job, "no memory for the queues");
    for (unsigned i = 0; i < job->tasks; i++)
        queues[i] = (struct queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};
    job->data = queues;
    return true;
}

static void setup(struct mutator *mutator, struct task *task)
{
    struct job *job = task->job;
    if (stages_after(task) == 0)
        task->roots[WINDOW] = array_new(mutator, OBJECT_ARRAY, job_integer(job, "window"));
    if (task->index > 0)
        return;
    job->roots[RINGS] = array_new(mutator, OBJECT_ARRAY, job->tasks);
    for (unsigned i = 0; i < job->tasks; i++) {
        struct array *ring = array_new(mutator, OBJECT_ARRAY, QUEUE_BATCHES);
        struct array *rings = job->roots[RINGS];
        object_write(mutator, rings, &rings->items[i], ring);
    }
}

static uint64_t run(struct mutator *mutator, struct task *task)
{
    uint64_t batches = job_integer(task->job, "batches"), checksum = 0;
    bool is_first = task->index % job_integer(task->job, "stages") == 0;
    bool is_last = stages_after(task) == 0;
    for (uint64_t number = 0; number < batches; number++) {
        if (is_first)
            produce(mutator, task, number);
        else if (is_last)
            checksum = checksum_chain(checksum, aggregate(mutator, task, number));
        else
            transform(mutator, task);
    }
    return checksum;
}

static void teardown(struct mutator *mutator, struct task *task)
{
    struct array *window = task->roots[WINDOW];
    for (size_t i = 0; window && i < object_tail_words(window); i++)
        batch_free(mutator, window->items[i]);
    object_free(mutator, window);
    if (task->index > 0)
        return;
    for (unsigned i = 0; i < task->job->tasks; i++)
        object_free(mutator, ring_of(task->job, i));
    object_free(mutator, task->job->roots[RINGS]);
}

static void release(struct job *job) { free(job->data); }

/* With the window and every queue full, and a batch in hand at both ends of each queue. */
static uint64_t peak_live_bytes(const struct job *job)
{
    uint64_t batch_bytes = array_bytes(BATCH_MESSAGES), window = job_integer(job, "window");
    for (uint64_t sequence = 0; sequence < BATCH_MESSAGES; sequence++)
        batch_bytes += sizeof(struct message) + array_bytes(body_words(sequence));
    uint64_t batches = window + (job_integer(job, "stages") - 1) * (QUEUE_BATCHES + 2);
    return job->threads * (batches * batch_bytes + array_bytes(window)) + array_bytes(job->tasks) +
           job->tasks * array_bytes(QUEUE_BATCHES);
}

static const struct param params[] = {
    PARAM_SIZE,
    {"stages", PARAM_INTEGER, "threads in each pipeline", .value = "3", .min = 2, .max = 64},
    {"batches", PARAM_INTEGER, "how many pass through, of 256 messages each", .value = "6000",
     .small = "120", .large = "100000", .max = 1e12},
    {"window", PARAM_INTEGER, "how many batches the last stage keeps", .value = "400", .small = "8",
     .large = "4000", .min = 1, .max = 1e8},
    {0},
};

WORKLOAD(.name = "pipeline", .summary = "Messages passed between threads, and kept for a while",
         .params = params, .prepare = prepare, .peak_live_bytes = peak_live_bytes, .setup = setup,
         .run = run, .teardown = teardown, .release = release)
