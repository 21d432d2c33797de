/* Sets and reads options by name. */
#include "options.h"

#include "../../utility/text.h"
#include "option_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAMES 64
#define MAX_LIST_BYTES (64 * MD_KIB)

/* The values that a keyword or plug-in option can take. */
struct names {
    const char *names[MAX_NAMES];
    size_t count;
    char text[128]; /* what keywords point into */
};

static void *field_of(const struct midden_options *options, const struct md_option *option)
{
    return (char *)options + option->offset;
}

static void list_plugins(struct names *list, const struct md_plugin *plugin)
{
    for (; plugin->name && list->count < MAX_NAMES; plugin++)
        list->names[list->count++] = plugin->name;
}

static void list_values(struct names *list, const struct midden_options *options,
                        const struct md_option *option)
{
    list->count = 0;
    if (option->type == MD_OPTION_PLUGIN) {
        list_plugins(list, option->stock);
        list_plugins(list, ((struct md_plugin_choice *)field_of(options, option))->added);
        return;
    }
    (void)snprintf(list->text, sizeof list->text, "%s", option->info.syntax);
    for (char *rest = list->text; rest;)
        list->names[list->count++] = strsep(&rest, "|");
}

static size_t find_name(const struct names *list, const char *name)
{
    size_t index = 0;
    while (index < list->count && !md_names_match(list->names[index], name))
        index++;
    return index;
}

static void join(const struct names *list, const char *separator, char *text, size_t text_bytes)
{
    for (size_t i = 0, length = 0; i < list->count && length < text_bytes; i++)
        length += (size_t)snprintf(text + length, text_bytes - length, "%s%s", i ? separator : "",
                                   list->names[i]);
}

static bool refuse_name(const struct md_option *option, const struct names *list, const char *value,
                        struct midden_error *error)
{
    char all[256] = "";
    join(list, ", ", all, sizeof all);
    const char *nearest = midden_nearest_name(value, list->names, list->count);
    return md_fail(error, "option %s: \"%.64s\" is not one of %s%s%s%s", option->info.name, value,
                   all, nearest ? "; did you mean " : "", nearest ? nearest : "",
                   nearest ? "?" : "");
}

static const struct md_plugin *find_plugin(const struct md_plugin *plugin, const char *name)
{
    while (plugin->name && !md_names_match(plugin->name, name))
        plugin++;
    return plugin->name ? plugin : NULL;
}

static bool set_name(struct midden_options *options, const struct md_option *option,
                     const char *value, struct midden_error *error)
{
    static const struct names synonyms = {
        {"on", "off", "true", "false", "yes", "no", "1", "0"}, 8, ""};
    struct names list;
    list_values(&list, options, option);
    const struct names *accepted = option->type == MD_OPTION_SWITCH ? &synonyms : &list;
    size_t index = find_name(accepted, value);
    if (index == accepted->count)
        return refuse_name(option, &list, value, error);
    void *field = field_of(options, option);
    if (option->type == MD_OPTION_SWITCH) {
        *(bool *)field = index % 2 == 0;
    } else if (option->type == MD_OPTION_KEYWORD) {
        *(unsigned *)field = (unsigned)index;
    } else {
        struct md_plugin_choice *choice = field;
        const struct md_plugin *stock = find_plugin(option->stock, value);
        choice->chosen = stock ? *stock : *find_plugin(choice->added, value);
    }
    return true;
}

static bool check_range(const struct md_option *option, double number, const char *value,
                        struct midden_error *error)
{
    if (number >= option->least && number <= option->most)
        return true;
    char bound[32];
    if (option->type == MD_OPTION_DECIMAL)
        md_format_decimal(number < option->least ? option->least : option->most, bound,
                          sizeof bound);
    else
        (void)snprintf(bound, sizeof bound, "%.0f",
                       number < option->least ? option->least : option->most);
    return md_fail(error, "option %s: %.64s is out of range; the %s is %s%s", option->info.name,
                   value, number < option->least ? "least" : "most", bound,
                   option->type == MD_OPTION_SIZE ? " bytes" : "");
}

static bool set_integer(uint64_t *field, const struct md_option *option, const char *value,
                        struct midden_error *error)
{
    uint64_t number = 0;
    if (option->zero && md_names_match(option->zero, value)) {
        *field = 0;
        return true;
    }
    if (option->type == MD_OPTION_SIZE) {
        struct midden_error cause;
        size_t bytes;
        if (!midden_parse_size(value, &bytes, &cause))
            return md_fail(error, "option %s: %s", option->info.name, cause.message);
        number = bytes;
    } else if (!md_parse_count(value, &number)) {
        return md_fail(error, "option %s: \"%.64s\" is not a whole number from 0 to 2^64 - 1",
                       option->info.name, value);
    }
    if (!check_range(option, (double)number, value, error))
        return false;
    *field = number;
    return true;
}

static bool set_decimal(double *field, const struct md_option *option, char *value,
                        struct midden_error *error)
{
    double number;
    size_t length = strlen(value);
    if (length > 0 && value[length - 1] == option->suffix)
        value[length - 1] = '\0';
    if (!md_parse_decimal(md_trim(value), &number))
        return md_fail(error, "option %s: \"%.64s\" is not a number like 2 or 2.5",
                       option->info.name, value);
    if (!check_range(option, number, value, error))
        return false;
    *field = number;
    return true;
}

static bool set(struct midden_options *options, const struct md_option *option, const char *text,
                struct midden_error *error)
{
    char buffer[MD_PATH_BYTES];
    if (snprintf(buffer, sizeof buffer, "%s", text) >= (int)sizeof buffer)
        return md_fail(error, "option %s: the value is longer than %zu bytes", option->info.name,
                       sizeof buffer - 1);
    char *value = md_trim(buffer);
    void *field = field_of(options, option);
    switch (option->type) {
    case MD_OPTION_SIZE:
    case MD_OPTION_COUNT:
        return set_integer(field, option, value, error);
    case MD_OPTION_DECIMAL:
        return set_decimal(field, option, value, error);
    case MD_OPTION_PATH:
        memcpy(field, value, strlen(value) + 1);
        return true;
    default:
        return set_name(options, option, value, error);
    }
}

static const struct md_option *find_option(const char *name, struct midden_error *error)
{
    struct names listed = {.count = 0};
    for (const struct md_option *option = md_option_table; option->info.name; option++) {
        if (md_names_match(option->info.name, name))
            return option;
        if (option->info.help && listed.count < MAX_NAMES)
            listed.names[listed.count++] = option->info.name;
    }
    const char *nearest = midden_nearest_name(name, listed.names, listed.count);
    if (nearest)
        md_fail(error, "unknown option \"%.64s\"; did you mean %s?", name, nearest);
    else
        md_fail(error, "unknown option \"%.64s\"; `midden list` shows them all", name);
    return NULL;
}

void md_options_set_defaults(struct midden_options *options)
{
    memset(options, 0, sizeof *options);
    for (const struct md_option *option = md_option_table; option->info.name; option++) {
        bool is_valid = set(options, option, option->info.default_value, NULL);
        md_require(is_valid, "an option's default is not valid");
    }
}

struct midden_options *midden_options_create(void)
{
    struct midden_options *options = malloc(sizeof *options);
    if (options)
        md_options_set_defaults(options);
    return options;
}

void midden_options_destroy(struct midden_options *options) { free(options); }

bool midden_options_set(struct midden_options *options, const char *name, const char *value,
                        struct midden_error *error)
{
    const struct md_option *option = find_option(name, error);
    return option && set(options, option, value, error);
}

/* Cuts off the next setting. It ends at a comma or a line's end, or at a space before "NAME=". */
static char *next_setting(char **rest)
{
    char *setting = *rest;
    char *end = setting + strcspn(setting, ",\n");
    char *first = memchr(setting, '=', (size_t)(end - setting));
    char *name = first ? memchr(first + 1, '=', (size_t)(end - first - 1)) : NULL;
    while (name && name > first && name[-1] != ' ' && name[-1] != '\t')
        name--;
    if (name && name > first)
        end = name - 1;
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return md_trim(setting);
}

static bool set_each(struct midden_options *options, char *list, struct midden_error *error)
{
    while (list) {
        char *value = next_setting(&list);
        if (!*value)
            continue;
        const struct md_option *option = find_option(md_trim(strsep(&value, "=")), error);
        if (option && !value)
            return md_fail(error, "option %s has no value; write %s=%s", option->info.name,
                           option->info.name, option->info.syntax);
        if (!option || !set(options, option, value, error))
            return false;
    }
    return true;
}

bool midden_options_parse(struct midden_options *options, const char *text,
                          struct midden_error *error)
{
    if (strnlen(text, MAX_LIST_BYTES + 1) > MAX_LIST_BYTES)
        return md_fail(error, "the list of options is longer than %zu bytes", MAX_LIST_BYTES);
    char *list = strdup(text);
    if (!list)
        return md_fail(error, "there is no memory to parse the options");
    struct midden_options changed = *options;
    bool is_valid = set_each(&changed, list, error);
    if (is_valid)
        *options = changed;
    free(list);
    return is_valid;
}

bool midden_options_read_environment(struct midden_options *options, struct midden_error *error)
{
    const char *text = secure_getenv("MIDDEN_OPTIONS");
    struct midden_options changed = *options;
    struct midden_error cause;
    changed.heap_bytes = changed.heap_min_bytes = changed.heap_max_bytes = MD_AUTO;
    changed.sizing = MD_SIZING_AUTO;
    if (text && !midden_options_parse(&changed, text, &cause))
        return md_fail(error, "MIDDEN_OPTIONS: %s", cause.message);
    /* The heap's size is one decision: a mix of two parties' settings would only conflict. */
    if (!changed.heap_bytes && !changed.heap_min_bytes && !changed.heap_max_bytes &&
        !changed.sizing) {
        changed.heap_bytes = options->heap_bytes;
        changed.heap_min_bytes = options->heap_min_bytes;
        changed.heap_max_bytes = options->heap_max_bytes;
        changed.sizing = options->sizing;
    }
    *options = changed;
    options->environment_read = true;
    return true;
}

static const char *name_of_value(const struct midden_options *options,
                                 const struct md_option *option, struct names *list)
{
    const void *field = field_of(options, option);
    switch (option->type) {
    case MD_OPTION_PATH:
        return field;
    case MD_OPTION_PLUGIN:
        return ((const struct md_plugin_choice *)field)->chosen.name;
    case MD_OPTION_SWITCH:
        return *(const bool *)field ? "on" : "off";
    case MD_OPTION_KEYWORD:
        list_values(list, options, option);
        return list->names[*(const unsigned *)field];
    case MD_OPTION_DECIMAL:
        md_format_decimal(*(const double *)field, list->text, sizeof list->text);
        return list->text;
    default:
        (void)snprintf(list->text, sizeof list->text, "%" PRIu64, *(const uint64_t *)field);
        return option->zero && *(const uint64_t *)field == 0 ? option->zero : list->text;
    }
}

bool midden_options_get(const struct midden_options *options, const char *name, char *value,
                        size_t value_bytes)
{
    struct names scratch;
    const struct md_option *option = find_option(name, NULL);
    if (option)
        (void)snprintf(value, value_bytes, "%s", name_of_value(options, option, &scratch));
    return option != NULL;
}

/* A plug-in option's syntax is the list of its stock values, so it is spelt out on first use. */
static struct midden_option_info descriptions[MAX_NAMES];

static void describe_all(void)
{
    static char syntax[MAX_NAMES][256];
    for (size_t i = 0; i < MAX_NAMES && md_option_table[i].info.help; i++) {
        descriptions[i] = md_option_table[i].info;
        if (md_option_table[i].stock) {
            struct names list = {.count = 0};
            list_plugins(&list, md_option_table[i].stock);
            join(&list, "|", syntax[i], sizeof syntax[i]);
            descriptions[i].syntax = syntax[i];
        }
    }
}

const struct midden_option_info *midden_option_describe(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_all);
    return index < MAX_NAMES && descriptions[index].name ? &descriptions[index] : NULL;
}

static bool add_plugin(struct midden_options *options, const char *option_name,
                       struct md_plugin plugin)
{
    const struct md_option *option = find_option(option_name, NULL);
    struct md_plugin_choice *choice = field_of(options, option);
    if (find_plugin(option->stock, plugin.name) || find_plugin(choice->added, plugin.name))
        return false;
    for (size_t i = 0; i < MD_MAX_ADDED_PLUGINS; i++) {
        if (!choice->added[i].name) {
            choice->chosen = choice->added[i] = plugin;
            return true;
        }
    }
    return false;
}

bool midden_options_add_defrag_trigger(struct midden_options *options, const char *name,
                                       midden_defrag_trigger_fn trigger, void *data)
{
    return add_plugin(options, "defrag-trigger",
                      (struct md_plugin){name, .trigger = trigger, .data = data});
}

bool midden_options_add_defrag_selector(struct midden_options *options, const char *name,
                                        midden_defrag_selector_fn selector, void *data)
{
    return add_plugin(options, "defrag-select",
                      (struct md_plugin){name, .selector = selector, .data = data});
}
