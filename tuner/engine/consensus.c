
/* Where a space has no reference, the default is trusted only while most candidates do not agree on
 * another result. */
#include "tuner/engine/tuning.h"

#include "base/hash.h"
#include "tuner/problem/cases.h"
#include "tuner/process/system.h"

#include <stdlib.h>

/* So many candidates, taken at random, miss a majority once in 256 times at most. */
enum { SAMPLE = 8 };

typedef struct {
    Tuning *tuning;
    const Candidate **voters, **dissenters; /* the default is neither */
    int voter_count, dissenter_count;
} Poll;

/* Verifies a voter against the default, or against `leader` unless that is NULL. */
static int compare(Poll *poll, const Case *input, const Candidate *leader, const Candidate *voter,
                   Reply *reply) {
    Request request = {.input = *input,
                       .config_count = 1,
                       .configs = {voter->config},
                       .verify = true,
                       .is_comparison = true,
                       .has_own_reference = leader};
    if (leader)
        request.input.reference = leader->config;
    return tuning_measure(poll->tuning, &request, reply);
}

/* In a random order, and with those that are known to differ first. */
static void list_voters(Poll *poll, int *wrong_count) {
    const Tuning *tuning = poll->tuning;
    for (int pass = 0; pass < 2; pass++) {
        int first = *wrong_count = poll->voter_count;
        for (size_t i = 0; i < tuning->count; i++) {
            const Candidate *candidate = tuning->candidates[i];
            Verdict verdict = candidate->verdict;
            bool votes = pass == 0 ? verdict == VERDICT_WRONG_RESULT : verdict_is_right(verdict);
            if (!votes || knobs_are_set(&candidate->config.knobs) ||
                config_equal(&candidate->config, &tuning->problem->default_config))
                continue;
            int at = first + (int)(hash_word(0, i) % (uint64_t)(poll->voter_count - first + 1));
            poll->voters[poll->voter_count++] = poll->voters[at];
            poll->voters[at] = candidate;
        }
    }
}

/* The default votes for itself. */
static bool is_majority(const Poll *poll, int count, int supporters) {
    return 2 * count > poll->voter_count && count > supporters + 1;
}

/* Stops as soon as no majority is possible. */
static int list_dissenters(Poll *poll, const Case *input, int *supporters) {
    poll->dissenter_count = *supporters = 0;
    for (int left = poll->voter_count;
         left && is_majority(poll, poll->dissenter_count + left, *supporters); left--) {
        const Candidate *voter = poll->voters[left - 1];
        Reply reply;
        TRY(compare(poll, input, NULL, voter, &reply));
        *supporters += reply.verdict == VERDICT_OK;
        if (reply.verdict == VERDICT_WRONG_RESULT && !reply.did_damage)
            poll->dissenters[poll->dissenter_count++] = voter;
    }
    return SEGOPS_OK;
}

/* One that cannot serve as a reference, as it gives NaN or faults, has no followers. */
static int count_followers(Poll *poll, const Case *input, const Candidate *leader, int supporters,
                           int *followers) {
    *followers = 0;
    for (int left = poll->dissenter_count; left && is_majority(poll, *followers + left, supporters);
         left--) {
        Reply reply;
        int error = compare(poll, input, leader, poll->dissenters[left - 1], &reply);
        if (error)
            return error == SEGOPS_ERR_DATA || error == SEGOPS_ERR_CUDA ? SEGOPS_OK : error;
        *followers += reply.verdict == VERDICT_OK;
    }
    return SEGOPS_OK;
}

static int fail_outvoted(Poll *poll, const Case *input, const Candidate *leader, int followers) {
    Reply reply;
    TRY(compare(poll, input, NULL, leader, &reply));

    Buffer params = {0};
    problem_print(poll->tuning->problem, &leader->config, &params);
    error_set("%d of %d other candidates agree with each other against the default, which is the "
              "reference; with %s, %s. Correct the default, or give the space a reference",
              followers, poll->voter_count, buffer_text(&params), reply.reason);
    buffer_free(&params);

    return SEGOPS_ERR_DATA;
}

static int hold_vote(Poll *poll, const Case *input) {
    int supporters, followers;
    TRY(list_dissenters(poll, input, &supporters));
    for (int i = 0; i < poll->dissenter_count && i < SAMPLE; i++) {
        TRY(count_followers(poll, input, poll->dissenters[i], supporters, &followers));
        if (is_majority(poll, followers, supporters))
            return fail_outvoted(poll, input, poll->dissenters[i], followers);
    }
    return SEGOPS_OK;
}

/* Only a winner has met every case, so a sample of the others meets this one now, and a vote is
 * held if any differs. Where few were rejected, a majority must show among the rest. */
static int try_case(Poll *poll, const Case *input, int wrong_count) {
    int right_count = poll->voter_count - wrong_count;
    for (int kind = 0; kind < 2; kind++) {
        int first = kind ? wrong_count : 0, count = kind ? right_count : wrong_count;
        for (int i = 0; i < count && i < SAMPLE && (kind || 4 * count >= poll->voter_count); i++) {
            Reply reply;
            TRY(compare(poll, input, NULL, poll->voters[first + i], &reply));
            if (reply.verdict == VERDICT_WRONG_RESULT && !reply.did_damage)
                return hold_vote(poll, input);
        }
    }
    return SEGOPS_OK;
}

int consensus_check(Tuning *tuning) {
    if (!tuning->problem->trusts_default)
        return SEGOPS_OK;
    Poll poll = {.tuning = tuning};
    Cases cases = {0};
    int wrong_count = 0;
    TRY(ALLOCATE(poll.voters, 2 * (tuning->count + 1)));
    poll.dissenters = poll.voters + tuning->count + 1;
    list_voters(&poll, &wrong_count);
    int error = cases_list(tuning->problem, &cases);
    for (int i = 0; i < cases.count && !error && poll.voter_count > 1; i++)
        error = try_case(&poll, &cases.all[i].input, wrong_count);
    free(cases.all);
    free((void *)poll.voters);

    return error;
}
