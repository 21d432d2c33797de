/* How much memory this process may use. */
#ifndef MD_CGROUP_H
#define MD_CGROUP_H

#include "base.h"

/* The least of physical memory and the limits of the process's control groups, v1 or v2, and
 * their ancestors. `root` is put before every path that is read: "" but in tests. */
size_t md_memory_limit_bytes(const char *root);

#endif
