#include "tuner/tune/cases.h"

#include "tuner/process/system.h"

static void add_main(Field *field, Cases *cases) {
    const Op *op = field->site->op;
    CheckedCase next = {.is_main = true};
    for (int i = 0; i < op->data_count; i++) {
        next.binding = op->data[i].timed;
        next.is_first = cases->count == 0;
        if (field_case(field, &field->site->shape, false, i, &next.input))
            *PUSH(cases->all, cases->count) = next;
    }
}

/* A small probe meets every data set. Large ones, whose references are slow, take turns. */
static void add_probe(Field *field, const Probe *probe, int turn, Cases *cases) {
    int count = field->site->op->data_count;
    CheckedCase next = {.binding = probe->binding, .is_first = true};
    for (int i = 0; i < count && (next.is_first || probe->bytes < LARGE_BYTES); i++)
        if (field_case(field, &probe->shape, probe->unaligned, (i + turn) % count, &next.input)) {
            *PUSH(cases->all, cases->count) = next;
            next.is_first = false;
        }
}

Cases cases_list(Field *field) {
    Cases cases = {0};
    add_main(field, &cases);
    for (int i = 0; i < field->probes.count; i++)
        add_probe(field, &field->probes.all[i], i, &cases);
    return cases;
}
