/* Parses sizes and numbers, and finds the name that a word misspells. */
#include "text.h"

#include <midden/options.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SPACES " \t\r\n"
#define BILLION UINT64_C(1000000000)
#define MAX_NAME_LENGTH 64

static int fold(char letter)
{
    return letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool md_names_match(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return !*a && !*b;
}

char *md_trim(char *text)
{
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACES, text[length - 1]))
        text[--length] = '\0';
    return text;
}

struct number {
    uint64_t whole, billionths;
    bool has_point, overflowed;
};

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/* Returns what follows the number, or NULL if there is none. */
static const char *scan_number(const char *text, struct number *number)
{
    *number = (struct number){0};
    if (!is_digit(text[*text == '.']))
        return NULL;
    for (; is_digit(*text); text++)
        if (__builtin_mul_overflow(number->whole, 10, &number->whole) ||
            __builtin_add_overflow(number->whole, *text - '0', &number->whole))
            number->overflowed = true;
    number->has_point = *text == '.';
    if (number->has_point)
        for (uint64_t place = BILLION / 10; is_digit(*++text); place /= 10)
            number->billionths += (uint64_t)(*text - '0') * place;
    return text;
}

bool md_parse_count(const char *text, uint64_t *count)
{
    struct number number;
    text = scan_number(text, &number);
    *count = number.whole;
    return text && !*text && !number.has_point && !number.overflowed;
}

bool md_parse_decimal(const char *text, double *value)
{
    struct number number;
    text = scan_number(text, &number);
    *value = (double)number.whole + (double)number.billionths / (double)BILLION;
    return text && !*text && !number.overflowed;
}

void md_format_decimal(double value, char *text, size_t text_bytes)
{
    uint64_t scaled = (uint64_t)(value * (double)BILLION + 0.5);
    uint64_t fraction = scaled % BILLION;
    int places = 9;
    for (; places > 0 && fraction % 10 == 0; places--)
        fraction /= 10;
    (void)snprintf(text, text_bytes, "%" PRIu64 "%s%.*" PRIu64, scaled / BILLION, places ? "." : "",
                   places, fraction);
}

/* Reads K, KB or KiB and the like, or B, or nothing. Returns what follows. */
static const char *scan_unit(const char *text, unsigned *shift)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = *text ? strchr(prefixes, fold(*text)) : NULL;
    *shift = prefix ? 10 * (unsigned)(prefix - prefixes + 1) : 0;
    if (prefix)
        text += fold(text[1]) == 'i' ? 2 : 1;
    return text + (fold(*text) == 'b');
}

bool midden_parse_size(const char *text, size_t *bytes, struct midden_error *error)
{
    struct number number;
    unsigned shift = 0;
    const char *rest = scan_number(text + strspn(text, SPACES), &number);
    if (rest)
        rest = scan_unit(rest + strspn(rest, SPACES), &shift);
    if (!rest || rest[strspn(rest, SPACES)])
        return md_fail(error, "\"%.64s\" is not a size; write one like 4096, 64M or 1.5G", text);
    if (shift == 0 && number.has_point)
        return md_fail(error, "\"%.64s\" is not a whole number of bytes; is a unit missing?", text);
    if (number.overflowed || number.whole > SIZE_MAX >> shift)
        return md_fail(error, "the size \"%.64s\" is too large", text);
    *bytes = (number.whole << shift) +
             (size_t)(((unsigned __int128)number.billionths << shift) / BILLION);
    return true;
}

/* The insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][MAX_NAME_LENGTH + 1];
    size_t a_length = strlen(a), b_length = strlen(b);
    if (a_length > MAX_NAME_LENGTH || b_length > MAX_NAME_LENGTH)
        return SIZE_MAX;
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = md_min(md_min(above[j], row[j - 1]) + 1,
                            above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                row[j] = md_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *midden_nearest_name(const char *word, const char *const *names, size_t count)
{
    size_t length = strlen(word);
    size_t close = 1 + length / 4;
    size_t best_distance = close + 1;
    const char *best = NULL;
    for (size_t i = 0; i < count && length > 0; i++) {
        size_t distance = edit_distance(word, names[i]);
        if (distance > close && length >= 3 && strcasestr(names[i], word))
            distance = close;
        if (distance < best_distance) {
            best_distance = distance;
            best = names[i];
        }
    }
    return best;
}
