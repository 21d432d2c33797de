/* A libFuzzer target for option lists and sizes. Beyond not crashing: a refusal gives a reason
 * and changes nothing, and whatever is accepted can be read back and set again. */
#include <midden/options.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VALUE_BYTES = 2048 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "broken: %s\n", what);
        abort();
    }
}

static void require_reason(const struct midden_error *error)
{
    require(error->message[0] && memchr(error->message, 0, sizeof error->message),
            "a refusal gives a reason");
}

static void require_same(const struct midden_options *left, const struct midden_options *right)
{
    const struct midden_option_info *info;
    for (size_t i = 0; (info = midden_option_describe(i)); i++) {
        char left_value[VALUE_BYTES], right_value[VALUE_BYTES];
        require(midden_options_get(left, info->name, left_value, VALUE_BYTES) &&
                    midden_options_get(right, info->name, right_value, VALUE_BYTES) &&
                    strcmp(left_value, right_value) == 0,
                info->name);
    }
}

static void copy_by_text(const struct midden_options *from, struct midden_options *to)
{
    const struct midden_option_info *info;
    for (size_t i = 0; (info = midden_option_describe(i)); i++) {
        char text[VALUE_BYTES];
        struct midden_error error = {""};
        require(midden_options_get(from, info->name, text, sizeof text), info->name);
        require(midden_options_set(to, info->name, text, &error), error.message);
    }
}

static void try_list(const char *text)
{
    struct midden_options *parsed = midden_options_create(), *other = midden_options_create();
    require(parsed && other, "there is memory");
    struct midden_error error = {""};
    if (midden_options_parse(parsed, text, &error))
        copy_by_text(parsed, other);
    else
        require_reason(&error);
    require_same(parsed, other);
    midden_options_destroy(parsed);
    midden_options_destroy(other);
}

static void try_size(const char *text)
{
    struct midden_error error = {""};
    size_t bytes, again;
    if (!midden_parse_size(text, &bytes, &error)) {
        require_reason(&error);
        return;
    }
    char plain[32];
    snprintf(plain, sizeof plain, "%zu", bytes);
    require(midden_parse_size(plain, &again, NULL) && again == bytes, "a size reads back");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    char *text = strndup((const char *)data, bytes);
    require(text, "there is memory");
    try_list(text);
    try_size(text);
    free(text);
    return 0;
}
