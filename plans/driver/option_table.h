/* The options: for each its name, type, range, default and meaning. */
#ifndef MD_OPTION_TABLE_H
#define MD_OPTION_TABLE_H

#include "../../utility/options.h"

#include <midden/options.h>

enum md_option_type {
    MD_OPTION_SIZE,    /* uint64_t */
    MD_OPTION_COUNT,   /* uint64_t */
    MD_OPTION_DECIMAL, /* double */
    MD_OPTION_SWITCH,  /* bool */
    MD_OPTION_KEYWORD, /* unsigned: its place among those that the syntax lists */
    MD_OPTION_PLUGIN,  /* struct md_plugin_choice */
    MD_OPTION_PATH,    /* char[MD_PATH_BYTES] */
};

struct md_option {
    struct midden_option_info info; /* with no help, it is for tests, and is not listed */
    enum md_option_type type;
    size_t offset;
    double least, most;
    const char *zero; /* the word for 0, where that is no ordinary value */
    char suffix;      /* that a decimal may carry */
    const struct md_plugin *stock;
};

/* The listed ones come first. The last has a NULL name. */
extern const struct md_option md_option_table[];

#endif
