#include "tests/support/testing.h"
#include "tuner/engine/ranking.h"

#include <math.h>

static Candidate timed(double first_us, double second_us, double noise) {
    return (Candidate){.measures = {{.samples = 6, .gpu_us = first_us, .noise = noise},
                                    {.samples = 6, .gpu_us = second_us, .noise = noise}}};
}

static Bests bests_of(const Candidate *a, const Candidate *b) {
    Bests bests;
    bests_reset(&bests, 2, NULL);
    bests_offer(&bests, a);
    bests_offer(&bests, b);
    return bests;
}

static bool is_ahead(const Candidate *a, const Candidate *b) {
    Bests bests = bests_of(a, b);
    return candidate_score(a, &bests) < candidate_score(b, &bests);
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

static void test_the_worst_slowdown_decides(void **state) {
    (void)state;
    Candidate steady = timed(13, 1300, 0), lopsided = timed(10, 2000, 0);
    Candidate quick_in_sum = timed(30, 1000, 0);
    assert_true(is_ahead(&steady, &lopsided));
    assert_true(is_ahead(&steady, &quick_in_sum));
    Bests bests = bests_of(&lopsided, &quick_in_sum);
    assert_float_equal(candidate_score(&steady, &bests), 1.3, 1e-6);
    assert_int_equal(candidate_slowest(&steady, &bests), 1);
}

static void test_the_default_s_worst_case_is_a_ceiling(void **state) {
    (void)state;
    Candidate standard = timed(1440, 1000, 0), lopsided = timed(3200, 250, 0);
    Candidate wilder = timed(6400, 250, 0), trading = timed(1480, 500, 0);
    assert_true(is_ahead(&lopsided, &standard));
    Bests bests;
    bests_reset(&bests, 2, &standard);
    assert_true(bests_offer(&bests, &standard));
    assert_false(bests_offer(&bests, &lopsided));
    assert_true(bests_offer(&bests, &trading));
    assert_true(candidate_score(&trading, &bests) < candidate_score(&standard, &bests));
    assert_true(candidate_score(&standard, &bests) < candidate_score(&lopsided, &bests));
    assert_true(candidate_score(&lopsided, &bests) < candidate_score(&wilder, &bests));
    standard.verdict = VERDICT_WRONG_RESULT;
    bests_reset(&bests, 2, &standard);
    assert_true(bests_offer(&bests, &lopsided));
}

static void test_the_other_data_sets_break_a_tie(void **state) {
    (void)state;
    Candidate ideal = timed(10, 10, 0), better = timed(20, 11, 0), worse = timed(20, 19, 0);
    Bests bests = bests_of(&ideal, &ideal);
    assert_true(candidate_score(&better, &bests) < candidate_score(&worse, &bests));
}

static void test_a_rejected_candidate_neither_scores_nor_sets_a_best(void **state) {
    (void)state;
    Candidate right = timed(10, 10, 0), wrong = timed(1, 1, 0);
    for (wrong.verdict = VERDICT_CONSTRAINT; wrong.verdict < VERDICT_COUNT; wrong.verdict++) {
        Bests bests = bests_of(&right, &wrong);
        assert_true(isinf(candidate_score(&wrong, &bests)));
        assert_false(candidate_is_complete(&wrong, &bests));
        assert_float_equal(candidate_score(&right, &bests), 1, 1e-6);
    }
}

static void test_a_dropped_candidate_scores_where_it_ran(void **state) {
    (void)state;
    Candidate leader = timed(10, 10, 0), dropped = {.measures[1] = {.samples = 1, .gpu_us = 40}};
    Bests bests = bests_of(&leader, &dropped);
    assert_false(candidate_is_complete(&dropped, &bests));
    assert_float_equal(candidate_score(&dropped, &bests), 4, 1e-6);
    assert_true(isinf(candidate_score(&(Candidate){0}, &bests)));
}

static void test_nothing_that_could_lead_is_a_clear_loser(void **state) {
    (void)state;
    assert_true(clear_loss_us(100, 1.5) > 150 && clear_loss_us(100, 1.5) < 200);
    assert_true(clear_loss_us(2, 1) > 2.5); /* a short launch is mostly jitter */
    assert_true(isinf(clear_loss_us(100, INFINITY)));
}

static void test_a_loser_may_come_back_only_where_the_leader_is_slow(void **state) {
    (void)state;
    Candidate lopsided = timed(100, 3000, 0), even = timed(100, 105, 0);
    Candidate loser = {.measures[0] = {.samples = 1, .gpu_us = 150}};
    Bests bests = bests_of(&lopsided, &loser);
    assert_float_equal(comeback_us(&loser, &bests, 1, 1), 2000, 1e-3);
    bests = bests_of(&even, &loser);
    assert_float_equal(comeback_us(&loser, &bests, 1, 1), 0, 0);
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
    Bests bests = bests_of(&rival, &standard);
    return clearly_beats(&rival, &standard, &bests);
}

static void test_the_default_stays_unless_clearly_beaten(void **state) {
    (void)state;
    assert_true(beats_default(97, 0.002));
    assert_false(beats_default(97, 0.02));
    assert_true(beats_default(80, 0.02));
    assert_false(beats_default(99.8, 0));
    assert_false(beats_default(120, 0));
}

static bool needs_more_samples(double us, double noise) {
    Candidate second = timed(us, us, noise), leader = timed(100, 100, noise);
    Bests bests = bests_of(&second, &leader);
    return could_overtake(&second, &leader, &bests);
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
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_host_counts_only_outside_a_graph),
        cmocka_unit_test(test_the_worst_slowdown_decides),
        cmocka_unit_test(test_the_default_s_worst_case_is_a_ceiling),
        cmocka_unit_test(test_the_other_data_sets_break_a_tie),
        cmocka_unit_test(test_a_rejected_candidate_neither_scores_nor_sets_a_best),
        cmocka_unit_test(test_a_dropped_candidate_scores_where_it_ran),
        cmocka_unit_test(test_nothing_that_could_lead_is_a_clear_loser),
        cmocka_unit_test(test_a_loser_may_come_back_only_where_the_leader_is_slow),
        cmocka_unit_test(test_a_stray_sample_moves_neither_median_nor_noise),
        cmocka_unit_test(test_the_default_stays_unless_clearly_beaten),
        cmocka_unit_test(test_sampling_stops_when_the_order_is_settled_or_does_not_matter),
        cmocka_unit_test(test_thousands_of_launches_lose_despite_less_gpu_time),
        cmocka_unit_test(test_joules_rank_where_they_were_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
