/* The calls by which a program makes and registers threads, and says where their stacks are. */
#include "ledger.h"
#include "shapes.h"
#include "threads.h"

#include <dlfcn.h>
#include <errno.h>
#include <semaphore.h>
#include <signal.h>

struct stack_base {
    void *address;
};

/* What each joinable thread ended with, by its identifier. */
static struct lg_ledger results;

void lg_threads_visit_results(struct lg_sink *sink)
{
    LG_FOR_EACH_ENTRY(entry, &results)
    sink->push(sink, &entry->value, 1);
}

static bool is_joinable(void)
{
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        (void)pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_JOINABLE;
}

static void *keep_result(void *result)
{
    if (!lg_is_in_heap((uintptr_t)result) || !is_joinable())
        return result;
    lg_lock();
    struct lg_entry *entry = lg_ledger_add(&results, (uintptr_t)pthread_self());
    if (!entry)
        lg_fail("there is no memory to keep a thread's result");
    entry->value = (uintptr_t)result;
    lg_unlock();
    return result;
}

/* A new thread may have the same identifier by now, so a join also compares the result. */
static void drop_result(pthread_t thread, void *const *result)
{
    if (md_load(&results.entries.count) == 0)
        return;
    lg_lock();
    struct lg_entry *entry = lg_ledger_find(&results, (uintptr_t)thread);
    if (entry && (!result || entry->value == (uintptr_t)*result))
        lg_ledger_remove(&results, entry);
    lg_unlock();
}

struct launch {
    lg_call_fn function;
    void *data;
    sem_t registered; /* until then, the parent's stack is what keeps `data` alive */
};

static void *run_thread(void *data)
{
    struct launch *launch = data;
    lg_threads_register(0);
    lg_call_fn function = launch->function;
    void *argument = launch->data;
    sem_post(&launch->registered);
    return keep_result(function(argument));
}

LG_EXPORT int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                lg_call_fn function, void *data)
{
    struct launch launch = {.function = function, .data = data};
    int cancel_state;
    lg_enter();
    lg_leave();
    sem_init(&launch.registered, 0, 0);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int error = pthread_create(thread, attributes, run_thread, &launch);
    while (!error && sem_wait(&launch.registered) != 0 && errno == EINTR) {
    }
    pthread_setcancelstate(cancel_state, NULL);
    sem_destroy(&launch.registered);
    return error;
}

LG_EXPORT int GC_pthread_join(pthread_t thread, void **result)
{
    void *joined = NULL;
    int error = pthread_join(thread, &joined);
    if (error)
        return error;
    drop_result(thread, &joined);
    if (result)
        *result = joined;
    return 0;
}

LG_EXPORT int GC_pthread_detach(pthread_t thread)
{
    drop_result(thread, NULL);
    return pthread_detach(thread);
}

LG_EXPORT int GC_pthread_cancel(pthread_t thread) { return pthread_cancel(thread); }
LG_EXPORT void GC_pthread_exit(void *result) { pthread_exit(keep_result(result)); }

LG_EXPORT int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    if (!set || how == SIG_UNBLOCK)
        return pthread_sigmask(how, set, old);
    sigset_t allowed = *set;
    sigdelset(&allowed, lg_settings.suspend_signal);
    return pthread_sigmask(how, &allowed, old);
}

/* The world is stopped under the loader's lock, so a load needs no care. */
LG_EXPORT void *GC_dlopen(const char *path, int mode) { return dlopen(path, mode); }

LG_EXPORT void GC_allow_register_threads(void) { lg_start(); }
LG_EXPORT int GC_thread_is_registered(void) { return lg_self.is_registered; }

LG_EXPORT int GC_register_my_thread(const struct stack_base *base)
{
    return lg_threads_register((uintptr_t)base->address);
}

LG_EXPORT int GC_get_stack_base(struct stack_base *base)
{
    base->address = (void *)md_stack_base();
    return base->address ? LG_SUCCESS : LG_NOT_FOUND;
}

LG_EXPORT void *GC_call_with_stack_base(void *(*function)(struct stack_base *, void *), void *data)
{
    struct stack_base base = {&base};
    return function(&base, data);
}

LG_EXPORT void *GC_get_my_stackbottom(struct stack_base *base)
{
    lg_enter();
    base->address = (void *)lg_self.mutator->thread.stack_base;
    lg_leave();
    return lg_self.mutator;
}

/* The caller holds the lock, or has not yet made the heap. */
LG_EXPORT void GC_set_stackbottom(void *handle, const struct stack_base *base)
{
    struct md_mutator *mutator = handle ? handle : lg_self.mutator;
    if (mutator)
        mutator->thread.stack_base = (uintptr_t)base->address;
    else
        GC_stackbottom = base->address;
}
