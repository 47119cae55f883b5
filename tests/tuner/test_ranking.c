#include "tests/support/testing.h"
#include "tuner/engine/ranking.h"

#include <math.h>

static Candidate timed(double first_us, double second_us, double noise) {
    return (Candidate){.measures = {{.samples = 6, .gpu_us = first_us, .noise = noise},
                                    {.samples = 6, .gpu_us = second_us, .noise = noise}}};
}

static const double ONE_SIZE[] = {1e6, 1.5e6}, TWO_SIZES[] = {1e4, 1e8};

static bool is_ahead_at(const double *bytes, const Candidate *standard, Candidate a, Candidate b) {
    Ranking ranking = ranking_of_sizes(bytes, 2);
    ranking.by_default = standard;
    return candidate_score(&a, &ranking) < candidate_score(&b, &ranking);
}

static bool is_ahead(const Candidate *a, const Candidate *b) {
    return is_ahead_at(ONE_SIZE, NULL, *a, *b);
}

static Ranking led_by(const double *bytes, const Candidate *leader) {
    Ranking ranking = ranking_of_sizes(bytes, 2);
    assert_true(ranking_offer(&ranking, leader));
    return ranking;
}

static void test_the_host_counts_only_outside_a_graph(void **state) {
    (void)state;
    for (int in_graph = 0; in_graph < 2; in_graph++) {
        Candidate one_launch = timed(4, 4, 0), two_launches = timed(3, 3, 0);
        for (int set = 0; set < 2; set++) {
            one_launch.measures[set].host_us = 3.2;
            two_launches.measures[set].host_us = 6.4;
            one_launch.measures[set].in_graph = two_launches.measures[set].in_graph = in_graph;
        }
        assert_int_equal(is_ahead(&two_launches, &one_launch), in_graph);
    }
}

static void test_data_sets_of_like_bytes_are_of_one_size(void **state) {
    (void)state;
    Ranking ranking = ranking_of_sizes((double[]){900, 10, 500, 19, 21, 1001}, 6);
    assert_memory_equal(ranking.size_of, ((int[]){2, 0, 2, 0, 1, 3}), 6 * sizeof(int));
    assert_int_equal(ranking_of_sizes((double[]){0, 0}, 2).size_of[1], 0);
}

static void test_within_a_size_the_slowest_data_set_counts_most(void **state) {
    (void)state;
    assert_true(is_ahead_at(ONE_SIZE, NULL, timed(200, 200, 0), timed(50, 280, 0)));
    assert_true(is_ahead_at(ONE_SIZE, NULL, timed(20, 11, 0), timed(20, 19, 0)));
    assert_true(is_ahead_at(ONE_SIZE, NULL, timed(50, 1020, 0), timed(150, 1000, 0)));
}

static void test_a_small_size_counts_as_much_as_a_large_one(void **state) {
    (void)state;
    Candidate steady = timed(13, 1300, 0);
    assert_true(is_ahead_at(TWO_SIZES, NULL, steady, timed(10, 2000, 0)));
    assert_true(is_ahead_at(TWO_SIZES, NULL, steady, timed(30, 1000, 0)));
    assert_false(is_ahead_at(ONE_SIZE, NULL, steady, timed(30, 1000, 0)));
}

static void test_a_score_does_not_depend_on_who_else_was_tried(void **state) {
    (void)state;
    Candidate own = timed(100, 400, 0), rivals[] = {timed(1, 390, 0), timed(90, 9, 0)};
    Ranking ranking = led_by(ONE_SIZE, &own);
    double alone = candidate_score(&own, &ranking);
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        assert_true(ranking_offer(&ranking, &rivals[i]));
        assert_true(candidate_score(&own, &ranking) == alone);
    }
    assert_int_equal(candidate_slowest(&own, &ranking), 1);
}

static void test_the_default_s_worst_case_is_a_ceiling(void **state) {
    (void)state;
    Candidate standard = timed(1440, 1000, 0), lopsided = timed(1600, 50, 0);
    assert_true(is_ahead(&lopsided, &standard));
    assert_true(is_ahead_at(ONE_SIZE, &standard, standard, lopsided));
    assert_true(is_ahead_at(ONE_SIZE, &standard, lopsided, timed(1700, 5, 0)));
    Candidate close = timed(1450, 500, 0); /* it gets a re-match, and no more */
    assert_true(is_ahead_at(ONE_SIZE, &standard, close, standard));
    close.is_settled = true;
    assert_true(is_ahead_at(ONE_SIZE, &standard, standard, close));
}

static void test_no_size_is_given_up_but_for_jitter(void **state) {
    (void)state;
    Candidate standard = timed(4, 1000, 0);
    assert_true(is_ahead_at(TWO_SIZES, &standard, standard, timed(8, 300, 0)));
    assert_true(is_ahead_at(TWO_SIZES, &standard, timed(4.5, 300, 0), standard));
}

static void test_a_rejected_candidate_neither_scores_nor_leads(void **state) {
    (void)state;
    Candidate right = timed(10, 10, 0), wrong = timed(1, 1, 0);
    Ranking ranking = led_by(ONE_SIZE, &right);
    for (wrong.verdict = VERDICT_CONSTRAINT; wrong.verdict < VERDICT_COUNT; wrong.verdict++) {
        assert_true(isinf(candidate_score(&wrong, &ranking)));
        assert_false(ranking_offer(&ranking, &wrong));
        assert_float_equal(ranking_best_score(&ranking), 10, 1e-6);
    }
}

static void test_the_leader_stands_in_where_a_dropped_candidate_did_not_run(void **state) {
    (void)state;
    Candidate leader = timed(10, 10, 0), dropped = {.measures[1] = {.samples = 1, .gpu_us = 40}};
    Ranking ranking = led_by(TWO_SIZES, &leader);
    assert_float_equal(candidate_score(&dropped, &ranking), 20, 1e-6);
    dropped.measures[1].gpu_us = 1;
    assert_false(ranking_offer(&ranking, &dropped));
    assert_true(isinf(candidate_score(&(Candidate){0}, &ranking)));
}

static void test_a_clear_loss_is_against_the_leader_s_worst_at_that_size(void **state) {
    (void)state;
    Candidate leader = timed(2, 100, 0);
    Ranking ranking = led_by(ONE_SIZE, &leader);
    assert_true(clear_loss_us(&ranking, 0) > 120 && clear_loss_us(&ranking, 0) < 150);
    ranking = led_by(TWO_SIZES, &leader);
    assert_true(clear_loss_us(&ranking, 0) > 3 && clear_loss_us(&ranking, 0) < 4);
    ranking.leader = NULL;
    assert_true(isinf(clear_loss_us(&ranking, 0)));
}

static void test_a_stray_sample_moves_neither_median_nor_noise(void **state) {
    (void)state;
    double noise, stray_noise, wide_noise;
    assert_float_equal(median_of((double[]){11, 10, 9, 10, 12}, 5, &noise), 10, 1e-9);
    assert_float_equal(median_of((double[]){11, 10, 9, 10, 900}, 5, &stray_noise), 10, 1e-9);
    assert_float_equal(median_of((double[]){14, 10, 6, 8, 12}, 5, &wide_noise), 10, 1e-9);
    assert_true(noise > 0);
    assert_float_equal(stray_noise, noise, 1e-9);
    assert_float_equal(wide_noise, 4 * noise, 1e-6);
    assert_float_equal(median_of((double[]){3, 1}, 2, &noise), 2, 1e-9);
    assert_float_equal(median_of((double[]){0}, 1, &noise), 0, 0);
    assert_float_equal(noise, 0, 0);
}

static bool beats_default(double us, double noise) {
    Candidate rival = timed(us, us, noise), standard = timed(100, 100, noise);
    Ranking ranking = led_by(ONE_SIZE, &standard);
    return clearly_beats(&rival, &standard, &ranking);
}

static void test_the_default_stays_unless_clearly_beaten(void **state) {
    (void)state;
    assert_true(beats_default(98, 0.002));
    assert_false(beats_default(98, 0.02));
    assert_true(beats_default(90, 0.1));
    assert_true(beats_default(80, 0.02));
    assert_false(beats_default(99.8, 0));
    assert_false(beats_default(120, 0));
}

static bool needs_more_samples(double us, double noise) {
    Candidate second = timed(us, us, noise), leader = timed(100, 100, noise);
    Ranking ranking = led_by(ONE_SIZE, &leader);
    return could_overtake(&second, &leader, &ranking);
}

static void test_sampling_stops_when_the_order_is_settled_or_does_not_matter(void **state) {
    (void)state;
    assert_true(needs_more_samples(102, 0.02));
    assert_false(needs_more_samples(120, 0.02));
    assert_false(needs_more_samples(100, 0.001));
}

static void test_thousands_of_launches_lose_despite_less_gpu_time(void **state) {
    (void)state;
    Candidate many = timed(2000, 2000, 0), few = timed(4000, 4000, 0),
              longer = timed(3000, 3000, 0);
    assert_true(is_ahead(&many, &few));
    for (int set = 0; set < 2; set++) {
        many.measures[set].host_us = longer.measures[set].host_us = 2000 * 4.2;
        few.measures[set].host_us = 4.2;
    }
    assert_true(is_ahead(&few, &many));
    assert_float_equal(measure_us(&many.measures[0]), 8400, 1e-3);
    assert_true(is_ahead(&many, &longer));
}

static void test_joules_rank_where_they_were_measured(void **state) {
    (void)state;
    Candidate quick = timed(10, 10, 0), frugal = timed(20, 20, 0);
    for (int set = 0; set < 2; set++) {
        quick.measures[set].joules = 4e-3;
        frugal.measures[set].joules = 2e-3;
    }
    assert_true(is_ahead(&frugal, &quick));
    assert_true(is_ahead_at(ONE_SIZE, &quick, frugal, quick));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_host_counts_only_outside_a_graph),
        cmocka_unit_test(test_data_sets_of_like_bytes_are_of_one_size),
        cmocka_unit_test(test_within_a_size_the_slowest_data_set_counts_most),
        cmocka_unit_test(test_a_small_size_counts_as_much_as_a_large_one),
        cmocka_unit_test(test_a_score_does_not_depend_on_who_else_was_tried),
        cmocka_unit_test(test_the_default_s_worst_case_is_a_ceiling),
        cmocka_unit_test(test_no_size_is_given_up_but_for_jitter),
        cmocka_unit_test(test_a_rejected_candidate_neither_scores_nor_leads),
        cmocka_unit_test(test_the_leader_stands_in_where_a_dropped_candidate_did_not_run),
        cmocka_unit_test(test_a_clear_loss_is_against_the_leader_s_worst_at_that_size),
        cmocka_unit_test(test_a_stray_sample_moves_neither_median_nor_noise),
        cmocka_unit_test(test_the_default_stays_unless_clearly_beaten),
        cmocka_unit_test(test_sampling_stops_when_the_order_is_settled_or_does_not_matter),
        cmocka_unit_test(test_thousands_of_launches_lose_despite_less_gpu_time),
        cmocka_unit_test(test_joules_rank_where_they_were_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
