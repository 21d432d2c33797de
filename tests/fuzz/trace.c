/* Fuzzes the trace parser. Any text gives an error with a line number, or else a trace that is
 * safe to replay; and how the text is cut into pieces makes no difference.
 *
 * Link with: benchmarks/workloads/mtrace/parser.c benchmarks/workloads/mtrace/blocks.c
 */
#include "../../benchmarks/workloads/mtrace/parser.h"

#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool parse(const char *text, size_t size, size_t piece, struct trace *trace,
                  struct trace_error *error)
{
    struct trace_parser *parser = trace_parser_create(TRACE_MAX_LINES, TRACE_MAX_TEXT_BYTES);
    REQUIRE(parser);
    for (size_t at = 0; at < size; at += piece)
        trace_parser_feed(parser, text + at, piece < size - at ? piece : size - at);
    return trace_parser_finish(parser, trace, error);
}

static void check_replayable(const struct trace *trace)
{
    /* 1 + the size of the block in each slot, or 0. */
    uint64_t *held = calloc(trace->slot_count + 1, sizeof *held);
    REQUIRE(held);
    for (size_t i = 0; i < trace->event_count; i++) {
        struct trace_event event = trace->events[i];
        uint64_t bytes = event.bytes;
        REQUIRE(event.slot < trace->slot_count && bytes <= TRACE_MAX_BLOCK_BYTES);
        REQUIRE((event.operation == TRACE_ALLOCATE) == !held[event.slot]);
        REQUIRE(event.operation != TRACE_FREE || held[event.slot] == 1 + bytes);
        held[event.slot] = event.operation == TRACE_FREE ? 0 : 1 + bytes;
    }
    for (size_t slot = 0; slot < trace->slot_count; slot++)
        REQUIRE(!held[slot]);
    free(held);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trace whole, pieces;
    struct trace_error whole_error, pieces_error;
    bool parsed = parse((const char *)data, size, size, &whole, &whole_error);
    REQUIRE(parsed == parse((const char *)data, size, 1 + size % 13, &pieces, &pieces_error));
    REQUIRE(strcmp(whole_error.message, pieces_error.message) == 0);
    REQUIRE(parsed || strncmp(whole_error.message, "line ", 5) == 0);
    REQUIRE(whole.event_count == pieces.event_count);
    REQUIRE(!whole.event_count ||
            memcmp(whole.events, pieces.events, whole.event_count * sizeof *whole.events) == 0);
    check_replayable(&whole);
    free(whole.events);
    free(pieces.events);
    return 0;
}
