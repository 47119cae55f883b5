#include "tests/support/testing.h"
#include "tuner/search/config_set.h"
#include "tuner/search/search.h"

#include <math.h>
#include <string.h>

enum { WIDEST = 100 };

static const char *const strategies[] = {"exhaustive", "model", "random"};

/* Parameters whose values are 1, 2, 3, ... */
typedef struct {
    SearchSpace space;
    Dimension dimensions[MAX_PARAMS];
    double numbers[WIDEST];
    int64_t checks;
} Grid;

typedef bool Rule(void *grid, const Config *config, int assigned);

static const SearchSpace *make_grid(Grid *grid, int params, int values, Rule *rule) {
    for (int i = 0; i < values; i++)
        grid->numbers[i] = i + 1;
    for (int i = 0; i < params; i++)
        grid->dimensions[i] = (Dimension){values, grid->numbers};
    grid->checks = 0;
    grid->space = (SearchSpace){grid->dimensions, params, rule, .user = grid};
    return &grid->space;
}

static bool anything(void *grid, const Config *config, int assigned) {
    (void)config, (void)assigned;
    ((Grid *)grid)->checks++;
    return true;
}

static bool nothing(void *grid, const Config *config, int assigned) {
    return anything(grid, config, assigned) && assigned < ((Grid *)grid)->space.dimension_count;
}

static bool never_falling(void *grid, const Config *config, int assigned) {
    for (int i = 1; i < assigned; i++)
        if (config->at[i] < config->at[i - 1])
            return false;
    return anything(grid, config, assigned);
}

/* True of about 1 in 50,000, and no prefix shows it. */
static bool rare_sum(void *grid, const Config *config, int assigned) {
    unsigned sum = 0;
    for (int i = 0; i < assigned; i++)
        sum = sum * 31 + config->at[i];
    return nothing(grid, config, assigned) || sum % 49999 == 7;
}

/* The second parameter exists only where the first is at 1. */
static bool conditional(void *grid, const Config *config, int assigned) {
    return anything(grid, config, assigned) &&
           (assigned < 2 || config->at[0] == 1 || config->at[1] == 0);
}

static void settle_conditional(void *grid, Config *config) {
    (void)grid;
    if (config->at[0] != 1)
        config->at[1] = 0;
}

/* 1 at one point, off the centre. */
static double bowl(const SearchSpace *space, const Config *config) {
    double cost = 1;
    for (int i = 0; i < space->dimension_count; i++) {
        int count = space->dimensions[i].value_count, best = (i * 7 + 3) % count;
        cost += pow((double)(config->at[i] - best) / count, 2);
    }
    return cost;
}

static Search *start(const SearchSpace *space, const char *strategy, int64_t budget, int seed) {
    Search *search;
    assert_ok(search_create(space, &(SearchOptions){strategy, budget, (uint64_t)seed}, &search));
    return search;
}

typedef struct {
    size_t trials;
    double best;
    Config last;
} Outcome;

/* Keeps `outstanding` asks open, checks that each is legal and new, and frees the search. */
static Outcome drive(const SearchSpace *space, Search *search, size_t budget, size_t outstanding) {
    ConfigSet asked = {.width = space->dimension_count};
    Outcome outcome = {.best = INFINITY};
    for (;; outcome.trials++) {
        Config config;
        while (asked.count < budget && asked.count < outcome.trials + outstanding &&
               search_ask(search, &config)) {
            assert_true(space->is_legal(space->user, &config, space->dimension_count));
            assert_false(config_set_has(&asked, &config));
            config_set_add(&asked, &config);
        }
        if (outcome.trials == asked.count)
            break;
        outcome.last = config_set_get(&asked, outcome.trials);
        search_tell(search, &outcome.last, bowl(space, &outcome.last));
        outcome.best = fmin(outcome.best, bowl(space, &outcome.last));
    }
    config_set_free(&asked);
    search_free(search);
    return outcome;
}

static void each_strategy_covers_a_space_exactly_once(void **state) {
    (void)state;
    Grid grid;
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        const SearchSpace *space = make_grid(&grid, 4, 8, never_falling);
        assert_int_equal(drive(space, start(space, strategies[i], 9, 1), SIZE_MAX, 5).trials, 330);
        space = make_grid(&grid, 0, 0, anything);
        assert_int_equal(drive(space, start(space, strategies[i], 9, 1), SIZE_MAX, 5).trials, 1);
        for (int params = 0; params < 4; params += 3) {
            space = make_grid(&grid, params, 5, nothing);
            assert_int_equal(drive(space, start(space, strategies[i], 9, 1), 9, 5).trials, 0);
        }
    }
}

static void the_model_covers_a_space_larger_than_its_pool_and_process(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 3, 11, anything);
    assert_int_equal(drive(space, start(space, "model", 9, 1), SIZE_MAX, 4).trials, 1331);
}

/* With nothing to learn from, the model compares several draws and takes one. The others stay. */
static void a_space_is_covered_where_all_trials_fail(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 4, 6, never_falling);
    for (size_t i = 0; i < COUNT_OF(strategies); i++)
        for (int seed = 0; seed < 5; seed++) {
            Search *search = start(space, strategies[i], 1000, seed);
            int trials = 0;
            for (Config config; search_ask(search, &config); trials++)
                search_tell(search, &config, INFINITY);
            search_free(search);
            assert_int_equal(trials, 126);
        }
}

static void the_budget_picks_the_strategy(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 4, 8, never_falling);
    Search *covered = start(space, NULL, 330, 0), *short_of_it = start(space, NULL, 329, 0), *none;
    assert_string_equal(search_strategy(covered), "exhaustive");
    assert_string_equal(search_strategy(short_of_it), "model");
    search_free(covered);
    search_free(short_of_it);
    assert_int_equal(search_create(space, &(SearchOptions){.strategy = "genetic"}, &none),
                     SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "'genetic'");
}

static void a_seed_fixes_the_trials(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 8, 20, anything);
    for (size_t i = 1; i < COUNT_OF(strategies); i++) {
        Config first = drive(space, start(space, strategies[i], 30, 5), 30, 4).last;
        Config again = drive(space, start(space, strategies[i], 30, 5), 30, 4).last;
        Config other = drive(space, start(space, strategies[i], 30, 6), 30, 4).last;
        assert_memory_equal(&first, &again, sizeof first);
        assert_memory_not_equal(&first, &other, sizeof first);
    }
}

static void the_model_beats_chance_among_a_trillion(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 12, 10, anything);
    double model = drive(space, start(space, NULL, 150, 1), 150, 6).best;
    assert_in_range(grid.checks, 1, 200000);
    double chance = drive(space, start(space, "random", 1500, 1), 1500, 6).best;
    assert_true(model - 1 < (chance - 1) / 2);
}

static int whole_checks;

/* Like a resource limit: an early value is at fault, but only the whole shows it. */
static bool late_veto(void *grid, const Config *config, int assigned) {
    bool is_prefix = nothing(grid, config, assigned);
    whole_checks += !is_prefix;
    return is_prefix || config->at[1] > 0;
}

static void a_late_veto_costs_few_whole_checks(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 12, 4, late_veto);
    assert_int_equal(drive(space, start(space, NULL, 64, 1), 64, 6).trials, 64);
    assert_in_range(whole_checks, 64, 10000);
}

static void rare_configurations_are_found_among_a_trillion(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 12, 10, never_falling); /* 3 in ten million */
    assert_int_equal(drive(space, start(space, NULL, 40, 1), 40, 4).trials, 40);
    space = make_grid(&grid, 6, 100, rare_sum);
    assert_int_equal(drive(space, start(space, NULL, 20, 1), 20, 4).trials, 20);
}

static void a_vast_space_with_nothing_legal_ends(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 12, 10, nothing);
    assert_int_equal(drive(space, start(space, NULL, 40, 1), 40, 4).trials, 0);
}

static void suggestions_come_first_if_legal_and_new(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 3, 9, never_falling);
    const Config offered[] = {{.at = {5, 1, 0}}, {.at = {1, 1, 1}}, {.at = {2, 3, 4}},
                              {.at = {2, 3, 4}}, {.at = {2, 3, 9}}, {.at = {7, 8, 8}}};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        Search *search = start(space, strategies[i], 20, 0);
        for (size_t j = 0; j < COUNT_OF(offered); j++)
            search_suggest(search, &offered[j]);
        search_tell(search, &offered[1], 1);
        Config first, second;
        assert_true(search_ask(search, &first) && search_ask(search, &second));
        assert_memory_equal(&first, &offered[2], sizeof first);
        assert_memory_equal(&second, &offered[5], sizeof first);
        assert_int_equal(drive(space, search, SIZE_MAX, 1).trials, 165 - 3);
    }
}

static void absent_parameters_cost_no_trials(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 3, 6, conditional);
    grid.space.settle = settle_conditional;
    Search *search = start(space, "model", 20, 0);
    Config config = {.at = {3, 4, 5}};
    search_suggest(search, &config);
    assert_true(search_ask(search, &config));
    assert_memory_equal(&config, (&(Config){.at = {3, 0, 5}}), sizeof config);
    assert_int_equal(drive(space, search, SIZE_MAX, 3).trials, 36 + 5 * 6 - 1);
}

static void a_cost_told_again_replaces_the_first(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 1, 100, anything);
    Search *search = start(space, "model", 30, 0);
    for (int pass = 0; pass < 2; pass++) {
        for (int at = 5; at < 100; at += 6)
            search_tell(search, &(Config){.at = {(uint16_t)at}}, pass ? 200 - at : 100 + at);
        Config next;
        assert_true(search_ask(search, &next));
        assert_in_range(next.at[0], pass ? 80 : 0, pass ? 99 : 20);
    }
    search_free(search);
}

static void failures_are_steered_around(void **state) {
    (void)state;
    Grid grid;
    const SearchSpace *space = make_grid(&grid, 4, 12, anything);
    Search *search = start(space, "model", 60, 3);
    int late_failures = 0;
    for (int trial = 0; trial < 60; trial++) {
        Config config;
        assert_true(search_ask(search, &config));
        bool fails = config.at[0] >= 5;
        late_failures += fails && trial >= 30;
        search_tell(search, &config, fails ? INFINITY : bowl(space, &config));
    }
    assert_in_range(late_failures, 0, 8); /* chance would give 17 */
    search_free(search);
}

static bool is_even(void *grid, const Config *config) {
    (void)grid;
    return config->at[0] % 2 == 0;
}

static void near_ties_go_to_what_is_compiled(void **state) {
    (void)state;
    int cheap[2] = {0};
    for (int told = 0; told < 2; told++) {
        Grid grid;
        const SearchSpace *space = make_grid(&grid, 4, 40, anything);
        grid.space.is_cheap = told ? is_even : NULL;
        Search *search = start(space, "model", 60, 3);
        for (int trial = 0; trial < 60; trial++) {
            Config config;
            assert_true(search_ask(search, &config));
            cheap[told] += is_even(NULL, &config);
            search_tell(search, &config, bowl(space, &config));
        }
        search_free(search);
    }
    assert_true(cheap[1] > cheap[0]);
}

/* The first parameter sets the block, from 32 threads to 1024; the second makes kernels spill. */
static bool footprint_of(void *grid, const Config *config, Footprint *footprint) {
    (void)grid;
    int threads = 32 << config->at[0];
    *footprint = (Footprint){.threads = threads,
                             .blocks = 8192.0 / threads,
                             .resident_blocks = 2048 / threads,
                             .spills = config->at[1] % 2,
                             .sms = 64,
                             .threads_per_sm = 2048};
    return true;
}

static void first_trials_fill_the_gpu_and_do_not_spill(void **state) {
    (void)state;
    int sound[2] = {0};
    for (int known = 0; known < 2; known++)
        for (int seed = 0; seed < 40; seed++) {
            Grid grid;
            const SearchSpace *space = make_grid(&grid, 3, 6, anything);
            grid.space.find_footprint = known ? footprint_of : NULL;
            Config first = drive(space, start(space, "model", 9, seed), 1, 1).last;
            sound[known] += first.at[0] <= 2 && first.at[1] % 2 == 0;
        }
    assert_true(sound[1] > sound[0] + 8);
}

static void counts_are_exact_or_close(void **state) {
    (void)state;
    Grid grid;
    bool exact;
    assert_true(search_count(make_grid(&grid, 4, 8, never_falling), 330, &exact) == 330 && exact);
    assert_true(search_count(make_grid(&grid, 0, 0, anything), 1, &exact) == 1 && exact);
    assert_true(search_count(make_grid(&grid, 3, 5, nothing), 1, &exact) == 0 && exact);
    assert_true(search_count(make_grid(&grid, 12, 10, anything), 999, &exact) == 1e12 && !exact);
    double estimate = search_count(make_grid(&grid, 4, 50, never_falling), 999, &exact);
    assert_false(exact);
    assert_in_range((uint64_t)estimate, 292825 * 8 / 10, 292825 * 12 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_strategy_covers_a_space_exactly_once),
        cmocka_unit_test(the_model_covers_a_space_larger_than_its_pool_and_process),
        cmocka_unit_test(a_space_is_covered_where_all_trials_fail),
        cmocka_unit_test(the_budget_picks_the_strategy),
        cmocka_unit_test(a_seed_fixes_the_trials),
        cmocka_unit_test(the_model_beats_chance_among_a_trillion),
        cmocka_unit_test(a_late_veto_costs_few_whole_checks),
        cmocka_unit_test(rare_configurations_are_found_among_a_trillion),
        cmocka_unit_test(a_vast_space_with_nothing_legal_ends),
        cmocka_unit_test(suggestions_come_first_if_legal_and_new),
        cmocka_unit_test(absent_parameters_cost_no_trials),
        cmocka_unit_test(a_cost_told_again_replaces_the_first),
        cmocka_unit_test(failures_are_steered_around),
        cmocka_unit_test(near_ties_go_to_what_is_compiled),
        cmocka_unit_test(first_trials_fill_the_gpu_and_do_not_spill),
        cmocka_unit_test(counts_are_exact_or_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
