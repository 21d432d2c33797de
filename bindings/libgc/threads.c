/* Attaches threads, brackets their time inside the library, stops them, and survives a fork. */
#include "threads.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

#define NOT_SAVED (-1)

static struct midden_mutator no_mutator;
static struct lg_freed nothing_freed;

_Thread_local struct lg_thread lg_self = {.fast = &no_mutator, .freed = &nothing_freed};

/* Held for reading by each thread in the library, and for writing across a fork. A fork cannot
 * stop the world instead: it needs malloc's locks, which a stopped thread may hold. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static unsigned attachments;

static void set_fast_paths(void)
{
    bool is_active = lg_self.mutator && !lg_self.blocked_top;
    lg_self.fast = is_active ? &lg_self.mutator->fast_path : &no_mutator;
    lg_self.freed = is_active ? lg_self.own_freed : &nothing_freed;
}

static void attach(uintptr_t stack_base)
{
    sigset_t suspend;
    sigemptyset(&suspend);
    sigaddset(&suspend, lg_settings.suspend_signal);
    pthread_sigmask(SIG_UNBLOCK, &suspend, NULL);
    if (!stack_base && !(stack_base = md_stack_base()))
        lg_fail("cannot find the stack of a thread; is /proc mounted?");
    lg_self.id = pthread_self();
    lg_self.own_freed = calloc(1, sizeof *lg_self.own_freed);
    struct midden_mutator *fast = midden_mutator_attach(lg_heap, NULL, &lg_self);
    if (!fast || !lg_self.own_freed || pthread_setspecific(exit_key, &lg_self) != 0)
        lg_fail("there is no memory to register a thread");
    lg_self.mutator = md_mutator_of(fast);
    lg_self.mutator->thread.stack_base = stack_base;
    md_add(&attachments, 1);
    set_fast_paths();
}

static void detach(void)
{
    lg_enter();
    struct md_mutator *mutator = lg_self.mutator;
    lg_self.mutator = NULL;
    lg_self.blocked_top = 0;
    lg_self.is_registered = false;
    set_fast_paths();
    midden_mutator_detach(&mutator->fast_path);
    free(lg_self.own_freed);
    lg_leave();
}

/* Other destructors may still use the heap, so this one asks to be called again after them. */
static void on_thread_exit(void *self)
{
    if (!lg_self.mutator)
        return;
    if (++lg_self.exit_rounds >= PTHREAD_DESTRUCTOR_ITERATIONS - 1 ||
        pthread_setspecific(exit_key, self) != 0)
        detach();
}

/* Midden waits on condition variables, where a cancellation would leave its locks held. */
static void go_inside(bool is_alone)
{
    int cancel_state = NOT_SAVED;
    if (md_load(&attachments) > 1 || !lg_self.mutator)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    (is_alone ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&gate);
    lg_self.depth = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lg_self.cancel_state = cancel_state;
    lg_self.holds_gate = true;
}

static void go_outside(void)
{
    int cancel_state = lg_self.cancel_state;
    if (lg_self.holds_gate)
        pthread_rwlock_unlock(&gate);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lg_self.depth = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (md_load(&lg_self.fast->stop))
        lg_park();
    if (cancel_state != NOT_SAVED)
        pthread_setcancelstate(cancel_state, NULL);
}

static void enter(bool is_alone, uintptr_t stack_base)
{
    if (lg_self.depth > 0) {
        lg_self.depth++;
        return;
    }
    if (!lg_self.mutator)
        lg_start();
    go_inside(is_alone);
    if (!lg_self.mutator)
        attach(stack_base);
    else if (lg_self.blocked_top)
        md_world_unblock(&lg_heap->world, &lg_self.mutator->thread);
}

void lg_enter(void) { enter(false, 0); }

void lg_leave(void)
{
    if (lg_self.depth > 1) {
        lg_self.depth--;
        return;
    }
    if (lg_self.blocked_top) {
        lg_self.mutator->thread.stack_top = lg_self.blocked_top;
        md_world_block(&lg_heap->world, &lg_self.mutator->thread);
    }
    go_outside();
}

void lg_query(void (*query)(void *data), void *data)
{
    /* A mark procedure on a helper thread is inside the collection, and so behind the gate. */
    bool is_inside = lg_self.depth > 0 || lg_self.sink;
    if (!is_inside)
        go_inside(false);
    query(data);
    if (!is_inside)
        go_outside();
}

/* A running mutator waits for nothing but this lock here, and a fork takes it too. So that one
 * needs neither the gate nor a shield from cancellation. */
void lg_lock(void)
{
    if (lg_self.depth == 0 && lg_self.fast != &no_mutator) {
        lg_self.depth = 1;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        lg_self.cancel_state = NOT_SAVED;
        lg_self.holds_gate = false;
    } else {
        lg_enter();
    }
    if (lg_self.lock_depth++ == 0)
        pthread_mutex_lock(&table_lock);
}

void lg_unlock(void)
{
    if (--lg_self.lock_depth == 0)
        pthread_mutex_unlock(&table_lock);
    lg_leave();
}

/* With signals blocked. A stop that begins while this thread wakes from the last sends it no
 * signal, hence the loop. */
static void wait_out_stops(void)
{
    int error = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (md_load(&lg_self.fast->stop))
        midden_safepoint_slow(lg_self.fast);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
}

void lg_park(void)
{
    sigset_t all, old;
    if (lg_self.depth > 0)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    wait_out_stops();
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

MD_NOINLINE void *lg_park_holding(void *object)
{
    lg_park();
    return object;
}

/* The kernel has put the thread's registers on its stack, above this frame. */
static void on_suspend_signal(int number)
{
    stack_t stack;
    (void)number;
    if (lg_self.is_in_fast_path || lg_self.depth > 0 || !md_load(&lg_self.fast->stop))
        return;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK))
        lg_fail("a collection found a thread on its alternate signal stack, which is unsupported");
    wait_out_stops();
}

void lg_threads_interrupt(struct md_world *world)
{
    MD_FOR_EACH_MUTATOR (mutator, lg_heap)
        if (mutator->thread.running &&
            pthread_kill(lg_thread_of(mutator)->id, lg_settings.suspend_signal) != 0)
            lg_fail("cannot send signal %d to stop a thread", lg_settings.suspend_signal);
    md_world_await(world);
}

/* A program may call these as well as the fork, so only the outermost pair counts. */
LG_EXPORT void GC_atfork_prepare(void)
{
    enter(true, 0);
    lg_lock();
}

LG_EXPORT void GC_atfork_parent(void)
{
    lg_unlock();
    lg_leave();
}

LG_EXPORT void GC_atfork_child(void)
{
    lg_unlock();
    if (lg_self.depth == 1) {
        midden_fork_child(&lg_self.mutator->fast_path);
        lg_collect_install();
        gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
        pthread_rwlock_rdlock(&gate);
    }
    lg_leave();
}

void lg_threads_start(void)
{
    struct sigaction action = {.sa_handler = on_suspend_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    if (sigaction(lg_settings.suspend_signal, &action, NULL) != 0)
        lg_fail("GC_set_suspend_signal: cannot handle signal %d", lg_settings.suspend_signal);
    if (pthread_key_create(&exit_key, on_thread_exit) != 0 ||
        pthread_atfork(GC_atfork_prepare, GC_atfork_parent, GC_atfork_child) != 0)
        lg_fail("there is no memory to keep track of threads");
}

enum lg_result lg_threads_register(uintptr_t stack_base)
{
    enter(false, stack_base);
    bool was_registered = lg_self.is_registered;
    lg_self.is_registered = true;
    lg_leave();
    return was_registered ? LG_DUPLICATE : LG_SUCCESS;
}

LG_EXPORT int GC_unregister_my_thread(void)
{
    if (lg_self.mutator)
        detach();
    return LG_SUCCESS;
}

/* Returns the top that was in force. */
static uintptr_t set_blocked_top(uintptr_t top)
{
    lg_enter();
    uintptr_t old = lg_self.blocked_top;
    lg_self.blocked_top = top;
    set_fast_paths();
    lg_leave();
    return old;
}

struct call {
    lg_call_fn function;
    void *data;
};

static MD_NOINLINE void *call_blocked(void *data)
{
    const struct call *call = data;
    uintptr_t old = set_blocked_top((uintptr_t)__builtin_frame_address(0));
    void *result = call->function(call->data);
    set_blocked_top(old);
    return result;
}

LG_EXPORT void *GC_do_blocking(lg_call_fn function, void *data)
{
    struct call call = {function, data};
    struct md_thread unused;
    if (!lg_self.mutator || lg_self.blocked_top)
        return function(data);
    return md_thread_with_stack(&unused, call_blocked, &call);
}

LG_EXPORT void *GC_call_with_gc_active(lg_call_fn function, void *data)
{
    uintptr_t old = set_blocked_top(0);
    struct md_thread *thread = &lg_self.mutator->thread;
    thread->stack_base = md_max(thread->stack_base, (uintptr_t)__builtin_frame_address(0));
    void *result = function(data);
    if (lg_self.mutator)
        set_blocked_top(old);
    return result;
}

LG_EXPORT void GC_alloc_lock(void) { lg_lock(); }
LG_EXPORT void GC_alloc_unlock(void) { lg_unlock(); }

LG_EXPORT void *GC_call_with_alloc_lock(lg_call_fn function, void *data)
{
    lg_lock();
    void *result = function(data);
    lg_unlock();
    return result;
}
