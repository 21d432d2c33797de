/* The machine's cores and caches, through hwloc. */
#include "topology.h"

#include <hwloc.h>

/* Cuts the topology down to the CPUs that the process may run on. */
static void restrict_to_process(hwloc_topology_t hwloc)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (cpus && hwloc_get_cpubind(hwloc, cpus, HWLOC_CPUBIND_PROCESS) == 0)
        (void)hwloc_topology_restrict(hwloc, cpus, 0);
    hwloc_bitmap_free(cpus);
}

static hwloc_topology_t load(struct md_topology *topology)
{
    hwloc_topology_t hwloc;
    if (topology->loaded)
        return topology->hwloc;
    topology->loaded = true;
    if (hwloc_topology_init(&hwloc) != 0)
        return NULL;
    /* The x86 back end visits every CPU in turn, which is slow, and Linux says as much. */
    (void)hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(hwloc) != 0) {
        hwloc_topology_destroy(hwloc);
        return NULL;
    }
    restrict_to_process(hwloc);
    topology->hwloc = hwloc;
    return hwloc;
}

static int core_depth(hwloc_topology_t hwloc)
{
    return hwloc_get_type_or_below_depth(hwloc, HWLOC_OBJ_CORE);
}

unsigned md_topology_cores(struct md_topology *topology)
{
    hwloc_topology_t hwloc = load(topology);
    return (unsigned)md_max(hwloc ? hwloc_get_nbobjs_by_depth(hwloc, core_depth(hwloc)) : 0, 1);
}

static hwloc_obj_t find_core(struct md_topology *topology, unsigned core)
{
    hwloc_topology_t hwloc = load(topology);
    return hwloc ? hwloc_get_obj_by_depth(hwloc, core_depth(hwloc),
                                          core % md_topology_cores(topology))
                 : NULL;
}

size_t md_topology_cache_bytes(struct md_topology *topology)
{
    size_t bytes = 0;
    for (hwloc_obj_t level = find_core(topology, 0); level; level = level->parent)
        if (hwloc_obj_type_is_dcache(level->type))
            bytes = md_max(bytes, level->attr->cache.size);
    return bytes;
}

void md_topology_pin(struct md_topology *topology, pthread_t thread, unsigned core)
{
    hwloc_obj_t place = find_core(topology, core);
    if (place)
        (void)hwloc_set_thread_cpubind(topology->hwloc, thread, place->cpuset, 0);
}

void md_topology_destroy(struct md_topology *topology)
{
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
}
