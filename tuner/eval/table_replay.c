#include "tuner/eval/table_replay.h"

#include "base/error.h"

#include <math.h>

static bool has_row(void *table, const Config *config, int assigned) {
    return time_table_find(table, config, assigned) != NULL;
}

int replay_table(const TimeTable *table, const SearchOptions *options, Replay *replay) {
    SearchSpace space = {.dimensions = table->dimensions,
                         .dimension_count = table->param_count,
                         .is_legal = has_row,
                         .user = (void *)table};
    Search *search;
    TRY(search_create(&space, options, &search));
    *replay = (Replay){.strategy = search_strategy(search), .optimum_ms = INFINITY};
    for (Config config; replay->evaluations < options->budget && search_ask(search, &config);) {
        const TableRow *row = time_table_find(table, &config, table->param_count);
        search_tell(search, &config, row->ms);
        replay->evaluations++;
        replay->failures += isinf(row->ms) != 0;
        if (row->ms < (replay->best ? replay->best->ms : INFINITY)) {
            replay->best = row;
            replay->best_at = replay->evaluations;
        }
    }
    search_free(search);
    for (size_t i = 0; i < table->row_count; i++)
        replay->optimum_ms = fmin(replay->optimum_ms, table->rows[i].ms);
    return SEGOPS_OK;
}
