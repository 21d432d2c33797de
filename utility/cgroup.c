/* Reads the memory limits of control groups. */
#include "cgroup.h"

#include "os.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file that is missing, or says "max", sets no limit. */
static size_t read_limit(const char *root, const char *mount, const char *group, const char *name)
{
    char path[PATH_MAX], text[32];
    if (snprintf(path, sizeof path, "%s%s%s/%s", root, mount, group, name) >= (int)sizeof path)
        return SIZE_MAX;
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    (void)fclose(file);
    return limit ? limit : SIZE_MAX;
}

/* Walks up to the mount's top, which inside a container is often the only level to be seen. */
static size_t tightest_limit(const char *root, const char *mount, char *group, const char *name)
{
    size_t limit = read_limit(root, mount, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        limit = md_min(limit, read_limit(root, mount, group, name));
    }
    return limit;
}

static bool lists_memory(char *controllers)
{
    for (char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "memory") == 0)
            return true;
    return false;
}

/* A line is "ID:CONTROLLERS:GROUP", with no controllers in v2. */
static size_t line_limit(const char *root, char *line)
{
    line[strcspn(line, "\n")] = '\0';
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line)
        return SIZE_MAX;
    if (!*controllers)
        return tightest_limit(root, "/sys/fs/cgroup", line, "memory.max");
    if (lists_memory(controllers))
        return tightest_limit(root, "/sys/fs/cgroup/memory", line, "memory.limit_in_bytes");
    return SIZE_MAX;
}

size_t md_memory_limit_bytes(const char *root)
{
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * md_system_page_bytes();
    char line[PATH_MAX];
    (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file)
        return limit;
    while (fgets(line, sizeof line, file))
        limit = md_min(limit, line_limit(root, line));
    (void)fclose(file);
    return limit;
}
