#include "tuner/tune/request.h"

#include <stdio.h>
#include <stdlib.h>

void request_name_input(Contest *contest, const Case *input) {
    Field *field = &contest->field;
    Buffer text = {0};
    buffer_printf(&text, "%s [data set %s", segops_last_error(),
                  field->site->op->data[input->data_set].name);
    if (field->site->op->call_axis_count && !site_bind(field->site, &input->shape, &field->plan)) {
        buffer_printf(&text, " at ");
        shape_print(field->site->op, &field->plan.env, &text);
    }
    error_set("%s%s]", buffer_text(&text), input->unaligned ? ", unaligned" : "");
    buffer_free(&text);
}

Verdict verdict_of_error(int error) {
    return error == SEGOPS_ERR_IO || error == SEGOPS_ERR_MEMORY ? VERDICT_MACHINE
                                                                : fitting_verdict(error);
}

static int prepare_config(Contest *contest, const Case *input, const Config *config,
                          BinaryList *binaries) {
    TRY(field_plan(&contest->field, &input->shape, config));
    return fitting_check(contest->venue->pool, &contest->field.plan, binaries);
}

static int prepare_rivals(Contest *contest, const Request *request, BinaryList *binaries,
                          Verdict *verdict) {
    int error = SEGOPS_OK;
    size_t first = binaries->count;
    for (int i = 0; i < request->rival_count && !error; i++)
        error = prepare_config(contest, &request->input, &request->rivals[i], binaries);
    if (!error && request->rival_count && binaries->count)
        contest->compiler_version =
            binaries->items[first < binaries->count ? first : 0]->compiler_version;
    *verdict = verdict_of_error(error);
    return *verdict == VERDICT_OK ? error : SEGOPS_OK;
}

typedef struct {
    Contest *contest;
    Request request;
    BinaryList binaries;
    double expected_us;
} Exchange;

static void ask(const Exchange *exchange, const Request *request, Reply *reply) {
    const Venue *venue = exchange->contest->venue;
    /* Samples may be slower than before, and energy takes a long run for each rival. */
    double seconds = 8e-6 * exchange->expected_us * request->samples * request->rival_count +
                     (venue->settings->method.energy ? 10 * request->rival_count : 0);
    device_measure(venue->device, request, exchange->binaries.items, exchange->binaries.count,
                   seconds, reply);
}

/* A reference that fails on changed inputs leaves the first verdict standing. */
static void ask_calibrated(const Exchange *exchange, Reply *reply) {
    Request request = exchange->request;
    Reply second;
    request.calibrate = true;
    ask(exchange, &request, &second);
    if (second.error == SEGOPS_ERR_MEMORY) {
        second.error = SEGOPS_OK;
        second.verdict = VERDICT_MACHINE;
    }
    if (second.error != SEGOPS_ERR_CUDA)
        *reply = second;
}

/* A read outside an input, by the reference or the rival, says more than a difference does. */
static void look_for_overread(const Exchange *exchange, Reply *reply) {
    Request request = exchange->request;
    Reply second;
    request.calibrate = false;
    request.find_overread = true;
    ask(exchange, &request, &second);
    if (second.error == SEGOPS_ERR_DATA || second.verdict == VERDICT_WRONG_RESULT)
        *reply = second;
}

static int send_request(Exchange *exchange, const Config *standard, bool explain, Reply *reply) {
    Contest *contest = exchange->contest;
    Request *request = &exchange->request;
    TRY(fitting_check_scene(contest->venue->pool, &contest->field, &request->input,
                            &exchange->binaries));
    if (standard) {
        request->input.standard = *standard;
        TRY(prepare_config(contest, &request->input, standard, &exchange->binaries));
    }
    TRY(prepare_rivals(contest, request, &exchange->binaries, &reply->verdict));
    if (reply->verdict != VERDICT_OK)
        return SEGOPS_OK;
    ask(exchange, request, reply);
    if (reply->verdict == VERDICT_WRONG_RESULT && reply->may_be_rounding)
        ask_calibrated(exchange, reply);
    if (reply->verdict == VERDICT_WRONG_RESULT && !reply->did_damage && explain)
        look_for_overread(exchange, reply);
    error_set("%s", reply->message);
    for (int i = 0; reply->warning[0] && i < request->rival_count; i++)
        contest_flag(contest, contest_find(contest, &request->rivals[i]), reply->warning);
    return reply->error;
}

static int run_exchange(Exchange *exchange, const Config *standard, bool explain, Reply *reply) {
    const Case *input = &exchange->request.input;
    *reply = (Reply){.verdict = VERDICT_OK};
    int error = send_request(exchange, standard, explain, reply);
    free((void *)exchange->binaries.items);
    bool in_reference = error == SEGOPS_ERR_CUDA || error == SEGOPS_ERR_DATA ||
                        error == SEGOPS_ERR_COMPILE || error == SEGOPS_ERR_RESOURCES;
    if (error == SEGOPS_ERR_CUDA && input->unaligned)
        error_set("%s; if the op needs aligned arrays or round sizes, declare align or multiple_of",
                  segops_last_error());
    if (in_reference)
        error_set("%s%s", fitting_blame(exchange->contest->field.site->op), segops_last_error());
    if (in_reference || reply->verdict != VERDICT_OK)
        request_name_input(exchange->contest, input);
    return error;
}

int trial_request(Contest *contest, const Request *request, double expected_us, Reply *reply) {
    Exchange exchange = {.contest = contest, .request = *request, .expected_us = expected_us};
    return run_exchange(&exchange, NULL, true, reply);
}

int request_comparison(Contest *contest, const Case *input, const Config *standard,
                       const Config *rival, Reply *reply) {
    Exchange exchange = {
        .contest = contest,
        .request = {.input = *input, .rival_count = 1, .rivals = {*rival}, .verify = true}};
    return run_exchange(&exchange, standard, false, reply);
}
