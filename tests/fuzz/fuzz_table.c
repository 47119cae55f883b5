/* Any bytes are refused, or give a table in which a search tries only rows, and each row is found.
 */
#include "tuner/eval/table_replay.h"

#include <stdlib.h>
#include <string.h>

enum { BUDGET = 16 };

static void check_table(const TimeTable *table) {
    for (size_t i = 0; i < table->row_count; i++) {
        Config config = {0};
        memcpy(config.at, table->rows[i].at, (size_t)table->param_count * sizeof *config.at);
        if (time_table_find(table, &config, table->param_count) != &table->rows[i] ||
            !(table->rows[i].cost > 0))
            abort();
    }
    Replay replay;
    if (replay_table(table, &(SearchOptions){.budget = BUDGET}, &replay) != SEGOPS_OK ||
        (size_t)replay.evaluations != (table->row_count < BUDGET ? table->row_count : BUDGET))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    TimeTable table;
    if (time_table_parse("fuzz", data, size, NULL, &arena, &table) == SEGOPS_OK)
        for (const TimeTable *each = &table; each; each = each->next)
            check_table(each);
    arena_free(&arena);
    return 0;
}
