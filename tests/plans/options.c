/* Options as a heap receives them: a bad one is refused by name, and never ignored. */
#include "../support/vm.h"

#include <stdlib.h>

static void check_refused(const char *text, const char *expected)
{
    check_context("%s", text);
    struct midden_options *options = midden_options_create();
    struct midden_error error = {""};
    CHECK(!midden_options_parse(options, text, &error) || !gc_create(options, &error));
    CHECK_CONTAINS(error.message, expected);
    midden_options_destroy(options);
}

PlanTest(options, a_bad_value_gives_an_error_that_names_the_option, ONE_WORKER)
{
    static const char *const cases[][2] = {
        {"heap-size=99999999999999999999", "heap-size"},
        {"heap-size=17179869184G", "heap-size"},
        {"gc-threads=4294967297", "gc-threads"},
        {"heap-size=-1M", "heap-size"},
        {"gc-threads=-2", "gc-threads"},
        {"heap-ratio=-3", "heap-ratio"},
        {"heap-ratio=nan", "heap-ratio"},
        {"headroom=150", "headroom"},
        {"heap-size=", "heap-size"},
        {"heap-size=64Q", "heap-size"},
        {"worklist-size=511", "worklist-size"},
        {"verify=perhaps", "verify"},
        {"defrag-select=ocupancy", "defrag-select"},
        {"defrag-select=ocupancy", "occupancy"},
        {"heap-szie=4M", "heap-szie"},
        {"heap-szie=4M", "heap-size"},
        {"heap-min=64M, heap-max=8M", "heap-min"},
        {"heap-min=64M, heap-max=8M", "heap-max"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(cases[i][0], cases[i][1]);
}

static size_t size_option(const struct midden_options *options, const char *name)
{
    char text[64];
    size_t bytes;
    CHECK(midden_options_get(options, name, text, sizeof text));
    CHECK(midden_parse_size(text, &bytes, NULL));
    return bytes;
}

PlanTest(options, a_list_with_one_error_sets_nothing, ONE_WORKER)
{
    struct midden_options *options = vm_options("HEAP_SIZE=6m");
    CHECK(!midden_options_parse(options, "heap-size=9M, gc-threads=many", NULL));
    CHECK_EQ(size_option(options, "heap-size"), 6 * MIB);
    midden_options_destroy(options);
}

PlanTest(options, every_spelling_of_a_size_is_binary, ONE_WORKER)
{
    static const char *const spellings[] = {"64M",   "64m",      "64MiB",  "64MB",
                                            "64 MB", "67108864", "0.0625G"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        size_t bytes = 0;
        CHECK_THAT(midden_parse_size(spellings[i], &bytes, NULL) && bytes == 64 * MIB, "%s",
                   spellings[i]);
    }
}

PlanTest(options, the_environment_overrides_the_program_unless_it_is_read_first, ONE_WORKER)
{
    setenv("MIDDEN_OPTIONS", "heap-size=6M", 1);
    vm_start("heap-size=4M");
    CHECK_EQ(stats().heap_bytes, 6 * MIB);
    vm_stop();

    struct midden_options *options = vm_options("");
    CHECK(midden_options_read_environment(options, NULL));
    CHECK(midden_options_set(options, "heap-size", "4M", NULL));
    vm_start_with(options);
    CHECK_EQ(size_option(midden_heap_options(vm.heap), "heap-size"), 4 * MIB);

    setenv("MIDDEN_OPTIONS", "heap-size=lots", 1);
    check_refused("", "MIDDEN_OPTIONS");
}

PlanTest(options, a_heap_with_no_options_resolves_each_auto, ONE_WORKER)
{
    struct midden_heap *heap = gc_create(NULL, NULL);
    CHECK(heap);
    vm_attach(heap);
    char text[64];
    CHECK(midden_options_get(midden_heap_options(heap), "gc-threads", text, sizeof text));
    CHECK_GE(strtoul(text, NULL, 10), 1);
    CHECK_LE(size_option(midden_heap_options(heap), "heap-min"), stats().heap_bytes);
    CHECK_OBJECT(leaf(1), 1);
}
