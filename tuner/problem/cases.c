#include "tuner/problem/cases.h"

#include "tuner/process/system.h"

static void add_main(Problem *problem, Cases *cases) {
    const Op *op = problem->site->op;
    CheckedCase next = {.is_main = true};
    for (int i = 0; i < op->data_count; i++) {
        next.binding = op->data[i].timed;
        next.is_first = cases->count == 0;
        if (problem_case(problem, &problem->site->shape, false, i, &next.input))
            cases->all[cases->count++] = next;
    }
}

/* A small probe meets every data set. Large ones, whose references are slow, take turns. */
static void add_probe(Problem *problem, const Probe *probe, int turn, Cases *cases) {
    int count = problem->site->op->data_count;
    CheckedCase next = {.binding = probe->binding, .is_first = true};
    for (int i = 0; i < count && (next.is_first || probe->bytes < LARGE_BYTES); i++)
        if (problem_case(problem, &probe->shape, probe->unaligned, (i + turn) % count,
                         &next.input)) {
            cases->all[cases->count++] = next;
            next.is_first = false;
        }
}

int cases_list(Problem *problem, Cases *cases) {
    cases->count = 0;
    TRY(ALLOCATE(cases->all, (problem->probes.count + 1) * problem->site->op->data_count));
    add_main(problem, cases);
    for (int i = 0; i < problem->probes.count; i++)
        add_probe(problem, &problem->probes.all[i], i, cases);
    return SEGOPS_OK;
}
