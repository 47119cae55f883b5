
/* Checks a bucket's checks: that they can fail, and that a default deserves to be the reference. */
#include "tuner/engine/tuning.h"

#include "tuner/problem/cases.h"

#include <stdlib.h>

/* The best check that each output has met so far. */
typedef struct {
    Tuning *tuning;
    OutputCheck best[MAX_ARGS];
    const Case *where[MAX_ARGS];
    int64_t most_elements[MAX_ARGS];
} Audit;

/* Beside a real result, there may be an in-place array that is only read or is cleared, or a status
 * word that no data set sets. */
static bool may_stay_trivial(const Audit *audit, int index) {
    const Arg *arg = &audit->tuning->problem->site->op->args[index];
    CheckKind kind = audit->best[index].kind;
    bool is_status = arg->optional || audit->most_elements[index] == 1;
    return kind == CHECK_ABSENT || kind == CHECK_UNCHANGED ||
           (kind == CHECK_ALL_ZERO && (arg->role == ARG_INOUT || is_status));
}

/* The output that is to blame for checks that cannot fail, or -1. */
static int find_unchecked(const Audit *audit) {
    int trivial = -1;
    bool can_fail = false;
    for (int i = 0; i < audit->tuning->problem->site->op->checked_arg_count; i++) {
        CheckKind kind = audit->best[i].kind;
        can_fail |= kind == CHECK_CAN_FAIL;
        if (kind != CHECK_CAN_FAIL && !may_stay_trivial(audit, i))
            return i;
        if (kind != CHECK_ABSENT && trivial < 0)
            trivial = i;
    }
    return can_fail ? -1 : trivial;
}

/* An edge's larger values are no excuse for a tolerance that is too wide at the tuning shape. */
static int audit_case(Audit *audit, const CheckedCase *next, const Candidate *winner) {
    Problem *problem = audit->tuning->problem;
    Request request = {.input = next->input, .calibrate = winner != NULL};
    if (winner && problem->site->op->reference.kind == REFERENCE_FILES)
        request.configs[request.config_count++] = winner->config;
    Reply reply;
    TRY(tuning_measure(audit->tuning, &request, &reply));
    TRY(site_bind(problem->site, &next->input.shape, &problem->plan));
    for (int i = 0; i < problem->site->op->checked_arg_count; i++) {
        if (problem->plan.args[i].count > audit->most_elements[i])
            audit->most_elements[i] = problem->plan.args[i].count;
        if (reply.checks[i].kind > audit->best[i].kind &&
            (next->is_main || !check_is_too_wide(audit->best[i].kind))) {
            audit->best[i] = reply.checks[i];
            audit->where[i] = &next->input;
        }
    }
    return SEGOPS_OK;
}

static int fail_too_wide(const Audit *audit, int index) {
    Problem *problem = audit->tuning->problem;
    const Op *op = problem->site->op;
    const char *name = op->args[index].name;
    Buffer text = {0};
    bool is_default = tolerance_is_default(op, index);
    if (audit->best[index].kind == CHECK_PASSES_UNCHANGED)
        buffer_printf(&text,
                      "a kernel that leaves %s unchanged would pass, as every change is within %s",
                      name, is_default ? "rounding" : "the tolerance");
    else
        buffer_printf(&text,
                      "zeros would pass for %s, as its values, of at most %.3g, are within %s",
                      name, audit->best[index].peak,
                      is_default ? "the rounding error of their terms" : "the tolerance");
    problem_print_case(problem, audit->where[index], &text);
    error_set("%s; %s", buffer_text(&text),
              is_default ? "add a data set, or a scalar's value, that has a larger effect"
                         : "lower `tolerance`, or remove it to get one that follows the output");
    buffer_free(&text);
    return SEGOPS_ERR_DATA;
}

static int fail_unchecked(const Audit *audit, int index) {
    const Op *op = audit->tuning->problem->site->op;
    const char *name = op->args[index].name;
    const char *reference = op->reference.kind == REFERENCE_DEFAULT
                                ? "the default configuration, which is the reference,"
                                : "the reference";
    const char *remedy = "correct it, or add a data set that gives it work";
    switch (audit->best[index].kind) {
    case CHECK_UNWRITTEN:
        return FAIL(
            SEGOPS_ERR_DATA,
            "%s writes nothing to %s on any data set; correct it, or make %s `in` or `inout`",
            reference, name, name);
    case CHECK_ALL_ZERO:
        return FAIL(SEGOPS_ERR_DATA,
                    "zeros would pass for %s, as %s gives only zeros there on every data set; %s",
                    name, reference, remedy);
    case CHECK_UNCHANGED:
        return FAIL(
            SEGOPS_ERR_DATA,
            "a kernel that does nothing would pass, as %s leaves %s unchanged on every data "
            "set; %s",
            reference, name, remedy);
    default:
        return fail_too_wide(audit, index);
    }
}

/* Another data set may change such an array too little. */
static bool has_unchanged(const Audit *audit) {
    for (int i = 0; i < MAX_ARGS; i++)
        if (audit->best[i].kind == CHECK_UNCHANGED)
            return true;
    return false;
}

/* With a winner, the default tolerance is taken as wide as calibration makes it. */
static int audit_checks(Tuning *tuning, const Candidate *winner) {
    Audit audit = {.tuning = tuning};
    Cases cases;
    int error = cases_list(tuning->problem, &cases);
    for (int i = 0; i < cases.count && !error; i++)
        if (i == 0 || find_unchecked(&audit) >= 0 ||
            (cases.all[i].is_main && cases.all[i].binding && has_unchanged(&audit)))
            error = audit_case(&audit, &cases.all[i], winner);
    if (!error && find_unchecked(&audit) >= 0)
        error = fail_unchecked(&audit, find_unchecked(&audit));
    free(cases.all);
    return error;
}

/* On other cases, the reference is looked at once a candidate differs from it. */
static int check_reference_reads(Tuning *tuning) {
    Problem *problem = tuning->problem;
    Request request = {.input = problem->timed[0], .find_overread = true};
    Reply reply;
    int odd = problem->probes.odd;
    if (problem->site->bytes < LARGE_BYTES || odd < 0)
        TRY(tuning_measure(tuning, &request, &reply));
    if (odd < 0 || !problem_case(problem, &problem->probes.all[odd].shape, true,
                                 problem->timed[0].data_set, &request.input))
        return SEGOPS_OK;
    return tuning_measure(tuning, &request, &reply);
}

int sanity_before(Tuning *tuning) {
    Problem *problem = tuning->problem;

    int error = check_reference_reads(tuning);
    error = error ? error : audit_checks(tuning, NULL);
    /* The search says more of a default that does not compile or fit. */
    bool is_unfit = problem->site->op->reference.kind == REFERENCE_DEFAULT &&
                    verdict_of_unfit(error) != VERDICT_OK;
    return is_unfit ? SEGOPS_OK : error;
}

int sanity_after(Tuning *tuning, Candidate *winner) {

    if (winner && winner->met_wide_check)
        TRY(audit_checks(tuning, winner));
    return consensus_check(tuning);
}
