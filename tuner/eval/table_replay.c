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
    *replay = (Replay){.strategy = search_strategy(search), .optimum = table->rows};
    for (Config config; replay->evaluations < options->budget && search_ask(search, &config);) {
        const TableRow *row = time_table_find(table, &config, table->param_count);
        search_tell(search, &config, row->cost);
        replay->evaluations++;
        replay->failures += isinf(row->cost) != 0;
        if (row->cost < (replay->best ? replay->best->cost : INFINITY)) {
            replay->best = row;
            replay->best_at = replay->evaluations;
        }
    }
    search_free(search);
    for (size_t i = 0; i < table->row_count; i++)
        if (table->rows[i].cost < replay->optimum->cost)
            replay->optimum = &table->rows[i];
    return SEGOPS_OK;
}
