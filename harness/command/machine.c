/* Describes the machine, from hwloc and the kernel. */
#include "machine.h"

#include "harness/common/support.h"

#include <hwloc.h>
#include <sched.h>
#include <string.h>
#include <sys/utsname.h>

static json_t *topology_json(void)
{
    static const struct {
        const char *key;
        hwloc_obj_type_t type;
    } parts[] = {{"packages", HWLOC_OBJ_PACKAGE},  {"numa_nodes", HWLOC_OBJ_NUMANODE},
                 {"cores", HWLOC_OBJ_CORE},        {"hardware_threads", HWLOC_OBJ_PU},
                 {"l1d_bytes", HWLOC_OBJ_L1CACHE}, {"l2_bytes", HWLOC_OBJ_L2CACHE},
                 {"l3_bytes", HWLOC_OBJ_L3CACHE}};
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return json_null();
    json_t *summary = hwloc_topology_load(topology) == 0 ? json_object() : json_null();
    for (size_t i = 0; json_is_object(summary) && i < COUNT_OF(parts); i++) {
        hwloc_obj_t first = hwloc_get_obj_by_type(topology, parts[i].type, 0);
        json_t *figure = json_null();
        if (first && hwloc_obj_type_is_cache(first->type))
            figure = json_figure(first->attr->cache.size);
        else if (first)
            figure = json_integer(hwloc_get_nbobjs_by_type(topology, parts[i].type));
        json_object_set_new(summary, parts[i].key, figure);
    }
    hwloc_topology_destroy(topology);
    return summary;
}

/* The kernel lists the modes, with the one in force in brackets. */
static struct words huge_page_mode(void)
{
    struct words modes = system_fact("/sys/kernel/mm/transparent_hugepage/enabled", "");
    const char *open = strchr(modes.text, '[');
    return open ? words("%.*s", (int)strcspn(open + 1, "]"), open + 1) : modes;
}

json_t *machine_json(void)
{
    struct utsname system = {0};
    uname(&system);
    cpu_set_t usable;
    bool known = sched_getaffinity(0, sizeof usable, &usable) == 0;
    return json_pack(
        "{so so so so so so so so}", "cpu_model",
        json_text(system_fact("/proc/cpuinfo", "model name").text), "architecture",
        json_text(system.machine), "topology", topology_json(), "usable_cpus",
        known ? json_integer(CPU_COUNT(&usable)) : json_null(), "memory_bytes",
        json_figure(physical_memory_bytes()), "kernel",
        json_text(words("%s %s", system.sysname, system.release).text), "governor",
        json_text(system_fact("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "").text),
        "huge_pages", json_text(huge_page_mode().text));
}
