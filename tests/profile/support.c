/* Reads profiles and files for the tests. */
#include "support.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct midden_profile *profile;
static int scratch = -1;

void profiling_start(const char *options)
{
    vm_start("heap-size=32M, hooks=profile, %s", options);
    midden_thread_name(vm.mutator, "main");
}

const struct midden_context *profile_take(void)
{
    struct midden_error error;
    midden_profile_destroy(profile);
    profile = midden_profile_take(vm.heap, &error);
    CHECK_THAT(profile, "%s", error.message);
    return midden_profile_at(profile, 0);
}

const struct midden_context *context_find(const char *path)
{
    const struct midden_context *context;
    for (size_t i = 0; (context = midden_profile_at(profile, i)); i++) {
        char own[512];
        if (midden_context_path(context, own, sizeof own) < sizeof own && strcmp(own, path) == 0)
            break;
    }
    return context;
}

const struct midden_context *context_at(const char *path)
{
    const struct midden_context *context = context_find(path);
    CHECK_THAT(context, "the profile has no context %s", path);
    return context;
}

size_t context_count(void)
{
    size_t count = 0;
    while (midden_profile_at(profile, count))
        count++;
    return count;
}

const char *scratch_file(void)
{
    static char path[64];
    if (scratch < 0)
        scratch = memfd_create("scratch", 0);
    CHECK(scratch >= 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", scratch);
    return path;
}

const char *scratch_text(void)
{
    static char text[64 * KIB];
    ssize_t length = pread(scratch, text, sizeof text - 1, 0);
    CHECK(length >= 0);
    text[length] = '\0';
    return text;
}

const char *scratch_await(const char *part)
{
    while (!strstr(scratch_text(), part))
        usleep(200);
    return scratch_text();
}

size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

void flag_set(int *flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }

void flag_await(const int *flag)
{
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        usleep(200);
}
