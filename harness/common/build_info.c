/* Describes the build, so that a result can be traced to it. */
#include "build_info.h"

#include "support.h"

#include <midden/config.h>

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

json_t *build_json(void)
{
    return json_pack("{ss so ss so si si ss ss}", "version", MIDDEN_VERSION, "commit",
                     json_text(build_info.commit), "compiler", COMPILER, "cflags",
                     json_text(build_info.cflags), "block_bytes", MIDDEN_BLOCK_BYTES, "line_bytes",
                     MIDDEN_LINE_BYTES, "line_marking",
                     MIDDEN_EXACT_LINE_MARKING ? "exact" : "conservative", "barrier",
                     MIDDEN_FIELD_LOGGING ? "field" : "object");
}
