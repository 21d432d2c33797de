/* The adapter's part in each collection, and the calls that ask for one or put them off. */
#include "roots.h"
#include "shapes.h"
#include "weak.h"

#include "plans/driver/verify.h"

#include <string.h>
#include <time.h>

/* As libgc's interface numbers them. */
enum event {
    START,
    MARK_START,
    MARK_END,
    RECLAIM_START,
    RECLAIM_END,
    END,
    BEFORE_STOP,
    AFTER_STOP,
    BEFORE_RESUME,
    AFTER_RESUME,
};

/* A collection's own frames take less than this, so a stack has room for it. */
#define CLEARED_STACK_BYTES (8 * MD_KIB)

/* What other threads get to run between two collections that one of them asks for. */
#define RESPITE_NS 200000

static bool is_disabled; /* in the heap; under the lock */
static uint64_t last_end_ns;
static size_t announced_heap_bytes;

static void announce(enum event event)
{
    if (lg_settings.on_event)
        lg_settings.on_event(event);
}

MD_NOINLINE void lg_clear_stack(void)
{
    char frames[CLEARED_STACK_BYTES];
    explicit_bzero(frames, sizeof frames);
}

void lg_collect_conclude(void)
{
    if (!lg_self.has_stopped_world)
        return;
    lg_self.has_stopped_world = false;
    lg_lock();
    announce(AFTER_RESUME);
    announce(RECLAIM_START);
    announce(RECLAIM_END);
    announce(END);
    size_t heap_bytes = md_pool_usage(&lg_heap->context.pool).limit_bytes;
    if (GC_on_heap_resize && heap_bytes != announced_heap_bytes)
        GC_on_heap_resize(heap_bytes);
    announced_heap_bytes = heap_bytes;
    if (lg_settings.logs_collections)
        GC_dump();
    lg_unlock();
    lg_clear_stack();
}

/* A stopped thread may hold any lock of the C library's, so whatever could want one comes first:
 * the program's callbacks, and making the helper threads. */
static void stop_world(struct md_world *world)
{
    lg_collect_conclude();
    lg_self.has_stopped_world = true;
    lg_lock();
    announce(START);
    if (lg_settings.on_start)
        lg_settings.on_start();
    announce(BEFORE_STOP);
    lg_unlock();
    if (world->first != world->last)
        md_workers_start(&lg_heap->helpers, lg_heap->helpers.count);
    lg_roots_list_and_stop(world);
    announce(AFTER_STOP);
}

/* Freed objects are unmarked, so the sweep is about to reclaim them itself. */
static void begin(struct midden_heap *heap)
{
    MD_FOR_EACH_MUTATOR (mutator, heap) {
        struct lg_freed *freed = lg_thread_of(mutator)->own_freed;
        if (freed->is_used)
            memset(freed, 0, sizeof *freed);
    }
    pthread_mutex_lock(&heap->context.pool.lock);
    md_pool_forgive(&heap->context.pool);
    pthread_mutex_unlock(&heap->context.pool.lock);
    announce(MARK_START);
}

/* Once an object is swept, a pointer to it is no pointer, so only now can the verifier see that
 * one was lost. */
static void traced(struct midden_heap *heap)
{
    announce(MARK_END);
    lg_links_clear_short();
    lg_finalizers_select();
    lg_links_finish();
    md_verify_after(heap);
    lg_sizing_prepare(lg_roots_bytes());
}

static void end(struct midden_heap *heap)
{
    GC_gc_no++;
    md_store(&last_end_ns, midden_heap_now_ns(heap));
    lg_statistics_note_collection();
    lg_report_totals();
    announce(BEFORE_RESUME);
}

void lg_collect_install(void)
{
    lg_heap->world.interrupt = stop_world;
    lg_heap->hooks = (struct md_hooks){begin, lg_roots_visit, traced, end};
}

static void set_disabled(bool wanted)
{
    if (wanted != is_disabled)
        md_pool_allow_overdraft(&lg_heap->context.pool, wanted);
    md_store(&is_disabled, wanted);
}

/* A program may have written the variable itself, so the heap follows it at each slow path. */
void lg_collect_apply_switches(void)
{
    if (md_unlikely(GC_find_leak))
        lg_fail("GC_find_leak: finding leaks is unsupported");
    if (md_load(&is_disabled) == (GC_dont_gc || lg_settings.only_explicit_collections))
        return;
    lg_lock();
    set_disabled(GC_dont_gc || lg_settings.only_explicit_collections);
    lg_unlock();
}

static void add_to_disabled(int change)
{
    lg_lock();
    GC_dont_gc += change;
    lg_collect_apply_switches();
    lg_unlock();
}

LG_EXPORT void GC_disable(void) { add_to_disabled(1); }
LG_EXPORT void GC_enable(void) { add_to_disabled(-1); }
LG_EXPORT int GC_is_disabled(void) { return GC_dont_gc != 0; }

static MD_NOINLINE void collect_now(bool unmaps)
{
    lg_lock();
    set_disabled(GC_dont_gc);
    lg_unlock();
    midden_collect(&lg_self.mutator->fast_path, MIDDEN_COLLECT_FULL);
    if (unmaps)
        md_pool_return_free_pages(&lg_heap->context.pool);
    lg_collect_conclude();
}

/* A thread that is stopped by signal gets nothing done if the next stop comes as it wakes. */
static void collect(bool unmaps)
{
    lg_start();
    if (md_load(&lg_heap->world.first) != md_load(&lg_heap->world.last) &&
        midden_heap_now_ns(lg_heap) - md_load(&last_end_ns) < RESPITE_NS)
        (void)nanosleep(&(struct timespec){.tv_nsec = RESPITE_NS}, NULL);
    lg_enter();
    lg_clear_stack();
    collect_now(unmaps);
    lg_leave();
    lg_finalizers_attend();
}

LG_EXPORT void GC_gcollect(void) { collect(lg_settings.unmaps_on_request); }
LG_EXPORT void GC_gcollect_and_unmap(void) { collect(true); }

/* A collection cannot be abandoned, so `gives_up` is asked once, beforehand. */
LG_EXPORT int GC_try_to_collect(int (*gives_up)(void))
{
    if (GC_dont_gc || gives_up())
        return 0;
    GC_gcollect();
    return 1;
}

/* The program says that now is a good time. No collection is ever half done, so there is never
 * more to do afterwards. */
LG_EXPORT int GC_collect_a_little(void)
{
    if (!GC_dont_gc && !lg_settings.only_explicit_collections &&
        GC_get_bytes_since_gc() >= lg_sizing_due_bytes())
        collect(false);
    lg_finalizers_attend();
    return 0;
}

LG_EXPORT void *GC_clear_stack(void *result)
{
    lg_clear_stack();
    return result;
}
