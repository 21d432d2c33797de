/* Sizes, numbers and names, as people type them. */
#include "utility/text.h"
#include "tests/support/units.h"

#include <midden/options.h>

#include <string.h>

Test(text, a_size_is_exact_and_rounds_down)
{
    const struct {
        const char *text;
        size_t bytes;
    } cases[] = {
        {"0", 0},
        {"010", 10},
        {"512B", 512},
        {" \t3 kib\r\n", 3072},
        {"2Ki", 2048},
        {".5k", 512},
        {"1.M", 1048576},
        {"0.1K", 102},
        {"1.5G", 1610612736},
        {"0.3T", 329853488332},
        {"1.50000000000000000000000009G", 1610612736},
        {"9007199254740993", 9007199254740993}, /* no double holds it */
        {"18446744073709551615", SIZE_MAX},
        {"16777215.5T", SIZE_MAX - 549755813887},
    };
    for (size_t i = 0; i < md_count_of(cases); i++) {
        size_t bytes = 1;
        cr_expect(midden_parse_size(cases[i].text, &bytes, NULL) && bytes == cases[i].bytes,
                  "\"%s\" gave %zu", cases[i].text, bytes);
    }
}

static void expect_refusal(const char *const *texts, const char *cause)
{
    for (; *texts; texts++) {
        struct midden_error error = {0};
        size_t bytes = 7;
        cr_expect(!midden_parse_size(*texts, &bytes, &error) && bytes == 7, "\"%s\"", *texts);
        cr_expect(strstr(error.message, *texts) && strstr(error.message, cause), "\"%s\": %s",
                  *texts, error.message);
    }
}

Test(text, a_bad_size_is_quoted_with_its_cause_and_sets_nothing)
{
    expect_refusal((const char *[]){"", " ", ".", "M", "-1M", "+1M", "1e6", "0x10", "1,5G", "1 024",
                                    "1.2.3M", "1MM", "1iB", "1M B", "1P", "3x", NULL},
                   "is not a size");
    expect_refusal((const char *[]){"1.5", "1.5B", "2.", NULL}, "is a unit missing?");
    expect_refusal(
        (const char *[]){"18446744073709551616", "184467440737095516160", "16777216T", NULL},
        "too large");
}

Test(text, a_count_is_digits_alone)
{
    uint64_t count;
    cr_expect(md_parse_count("18446744073709551615", &count) && count == UINT64_MAX);
    const char *bad[] = {"", "18446744073709551616", "1.0", "1.", "-1", "1K", "1e3"};
    for (size_t i = 0; i < md_count_of(bad); i++)
        cr_expect(!md_parse_count(bad[i], &count), "\"%s\"", bad[i]);
}

Test(text, a_decimal_is_written_as_it_was_read)
{
    double value;
    char text[32];
    const char *good[] = {"0", "3", "100", "2.5", "0.1", "0.000001", "1.05", "999.999999999"};
    for (size_t i = 0; i < md_count_of(good); i++) {
        cr_assert(md_parse_decimal(good[i], &value), "\"%s\"", good[i]);
        md_format_decimal(value, text, sizeof text);
        cr_expect_str_eq(text, good[i]);
    }
    const char *bad[] = {"", ".", "2,5", "-1", "1e3", "nan", "inf", "18446744073709551616"};
    for (size_t i = 0; i < md_count_of(bad); i++)
        cr_expect(!md_parse_decimal(bad[i], &value), "\"%s\"", bad[i]);
}

Test(text, the_nearest_name_is_offered_only_if_it_is_close)
{
    const char *names[] = {"heap-min", "heap-max", "gc-threads", "seed"};
    const char *cases[][2] = {
        {"heap-mxa", "heap-max"}, {"HEAP_MINI", "heap-min"}, {"threads", "gc-threads"},
        {"sed", "seed"},          {"nursery", "none"},       {"", "none"},
    };
    for (size_t i = 0; i < md_count_of(cases); i++) {
        const char *nearest = midden_nearest_name(cases[i][0], names, md_count_of(names));
        cr_expect_str_eq(nearest ? nearest : "none", cases[i][1]);
    }
}
