#include "tuner/measure/overread.h"

#include "tuner/measure/margins.h"

#include <stdio.h>

/* A result that varies from run to run does not follow the margins this many times. */
enum { CONFIRMATIONS = 8, ALL_ARGS = -1 };

typedef struct {
    Harness *harness;
    Buffers *buffers;
    Launch *launch; /* NULL for the reference */
    void (*report_alive)(void);
} Subject;

typedef struct {
    int arg, sides;
    Paint paint;
} Coat;

static const Coat USUAL = {ALL_ARGS, BOTH_SIDES, PAINT_USUAL};
/* A fault ends the process, so this outlives the run that it describes. */
static Buffer suspicion;

const char *overread_suspicion(void) { return buffer_text(&suspicion); }

static bool covers(const Buffers *buffers, Coat coat, int arg) {
    return buffers->args[arg].margins && (coat.arg == ALL_ARGS || coat.arg == arg);
}

/* Only an integer, used as an index, is likely to cause a fault. */
static void note_suspects(const Buffers *buffers, Coat coat) {
    const Op *op = buffers->plan.op;
    for (int floats = 0; floats < 2 && !suspicion.length; floats++)
        for (int i = 0; i < op->checked_arg_count; i++)
            if (covers(buffers, coat, i) && array_is_float(&buffers->args[i].array) == floats)
                buffer_printf(&suspicion, "%s %s", suspicion.length ? " or" : "it reads outside",
                              op->args[i].name);
    if (suspicion.length)
        buffer_printf(&suspicion, ", and what lies there can cause ");
}

static int apply(const Subject *subject, Coat coat) {
    for (int i = 0; i < subject->buffers->plan.op->checked_arg_count; i++)
        if (covers(subject->buffers, coat, i))
            TRY(margins_paint(subject->harness, subject->buffers, i, coat.sides, coat.paint));
    return SEGOPS_OK;
}

/* Leaves the margins painted. */
static int run(const Subject *subject, Coat coat, Result *result) {
    if (subject->report_alive)
        subject->report_alive();
    if (coat.paint != PAINT_USUAL)
        note_suspects(subject->buffers, coat);
    TRY(apply(subject, coat));
    TRY(buffers_restore(subject->harness, subject->buffers));
    TRY(verify_launch(subject->harness, subject->buffers, subject->launch));
    TRY(verify_outputs(subject->harness, subject->buffers, result));
    buffer_clear(&suspicion);
    return SEGOPS_OK;
}

int overread_check(Harness *harness, Buffers *buffers, Launch *launch, void (*report_alive)(void),
                   Result *result) {
    Subject subject = {harness, buffers, launch, report_alive};
    double error = result->error;
    for (Paint paint = PAINT_SMALL; paint < PAINT_COUNT && result->kind == RESULT_RIGHT; paint++) {
        TRY(run(&subject, (Coat){ALL_ARGS, BOTH_SIDES, paint}, result));
        result->error = error = fmax(error, result->error);
    }
    return apply(&subject, USUAL);
}

/* Starts and ends with the usual paint. */
static int confirm(const Subject *subject, Coat coat, uint64_t usual_digest, bool *confirmed) {
    *confirmed = true;
    for (int i = 0; i < CONFIRMATIONS && *confirmed; i++) {
        Result painted, usual;
        TRY(run(subject, coat, &painted));
        TRY(run(subject, USUAL, &usual));
        *confirmed = painted.digest != usual_digest && usual.digest == usual_digest;
    }
    return SEGOPS_OK;
}

static int name_array(const Subject *subject, Paint paint, uint64_t usual_digest, Result *finding) {
    const Op *op = subject->buffers->plan.op;
    TRY(apply(subject, USUAL));
    for (int i = 0; i < op->checked_arg_count; i++)
        for (int side = SIDE_AFTER; side && subject->buffers->args[i].margins; side--) {
            bool confirmed;
            TRY(confirm(subject, (Coat){i, side, paint}, usual_digest, &confirmed));
            if (!confirmed)
                continue;
            finding->kind = RESULT_WRONG;
            snprintf(finding->reason, sizeof finding->reason,
                     "it reads %s %s%s: its result depends on what lies there",
                     side == SIDE_AFTER ? "past the end of" : "before the start of",
                     op->args[i].role == ARG_LIST ? "an item of " : "", op->args[i].name);
            return SEGOPS_OK;
        }
    return SEGOPS_OK;
}

static int find(const Subject *subject, uint64_t usual_digest, Result *finding) {
    *finding = (Result){.kind = RESULT_RIGHT};
    for (Paint paint = PAINT_SMALL; paint < PAINT_COUNT && finding->kind == RESULT_RIGHT; paint++) {
        Result result;
        TRY(run(subject, (Coat){ALL_ARGS, BOTH_SIDES, paint}, &result));
        if (result.digest != usual_digest)
            TRY(name_array(subject, paint, usual_digest, finding));
    }
    return apply(subject, USUAL);
}

int overread_find(Harness *harness, Buffers *buffers, Launch *launch, void (*report_alive)(void),
                  Result *result) {
    Subject subject = {harness, buffers, launch, report_alive};
    Result usual;
    TRY(run(&subject, USUAL, &usual));
    return find(&subject, usual.digest, result);
}

int overread_find_in_reference(Harness *harness, Buffers *buffers) {
    if (buffers->reference_is_inside)
        return SEGOPS_OK;
    Result finding;
    TRY(find(&(Subject){.harness = harness, .buffers = buffers}, 0, &finding));
    buffers->reference_is_inside = finding.kind == RESULT_RIGHT;
    return buffers->reference_is_inside ? SEGOPS_OK : FAIL(SEGOPS_ERR_DATA, "%s", finding.reason);
}
