#include "tuner/eval/request.h"

#include <stdio.h>
#include <stdlib.h>

void request_name_input(Tuning *tuning, const Case *input) {
    Problem *problem = &tuning->problem;
    Buffer text = {0};
    buffer_printf(&text, "%s [data set %s", segops_last_error(),
                  problem->site->op->data[input->data_set].name);
    if (problem->site->op->call_axis_count &&
        !site_bind(problem->site, &input->shape, &problem->plan)) {
        buffer_printf(&text, " at ");
        shape_print(problem->site->op, &problem->plan.env, &text);
    }
    error_set("%s%s]", buffer_text(&text), input->unaligned ? ", unaligned" : "");
    buffer_free(&text);
}

Verdict verdict_of_error(int error) {
    return error == SEGOPS_ERR_IO || error == SEGOPS_ERR_MEMORY ? VERDICT_MACHINE
                                                                : fitting_verdict(error);
}

static int prepare_config(Tuning *tuning, const Case *input, const Config *config,
                          BinaryList *binaries) {
    TRY(problem_plan(&tuning->problem, &input->shape, config));
    return fitting_check(tuning->venue->pool, &tuning->problem.plan, binaries);
}

static int prepare_launches(Tuning *tuning, const Request *request, BinaryList *binaries,
                            Verdict *verdict) {
    int error = SEGOPS_OK;
    size_t first = binaries->count;
    for (int i = 0; i < request->config_count && !error; i++)
        error = prepare_config(tuning, &request->input, &request->configs[i], binaries);
    if (!error && request->config_count && binaries->count)
        tuning->compiler_version =
            binaries->items[first < binaries->count ? first : 0]->compiler_version;
    *verdict = verdict_of_error(error);
    return *verdict == VERDICT_OK ? error : SEGOPS_OK;
}

typedef struct {
    Tuning *tuning;
    Request request;
    BinaryList binaries;
    double expected_us;
} Exchange;

static void ask(const Exchange *exchange, const Request *request, Reply *reply) {
    const Venue *venue = exchange->tuning->venue;
    /* Samples may be slower than before, and energy takes a long run for each rival. */
    double seconds = 8e-6 * exchange->expected_us * request->samples * request->config_count +
                     (venue->settings->method.energy ? 10 * request->config_count : 0);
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

static int send_request(Exchange *exchange, const Config *reference, bool explain, Reply *reply) {
    Tuning *tuning = exchange->tuning;
    Request *request = &exchange->request;
    TRY(fitting_check_case(tuning->venue->pool, &tuning->problem, &request->input,
                           &exchange->binaries));
    if (reference) {
        request->input.reference = *reference;
        TRY(prepare_config(tuning, &request->input, reference, &exchange->binaries));
    }
    TRY(prepare_launches(tuning, request, &exchange->binaries, &reply->verdict));
    if (reply->verdict != VERDICT_OK)
        return SEGOPS_OK;
    ask(exchange, request, reply);
    if (reply->verdict == VERDICT_WRONG_RESULT && reply->may_be_rounding)
        ask_calibrated(exchange, reply);
    if (reply->verdict == VERDICT_WRONG_RESULT && !reply->did_damage && explain)
        look_for_overread(exchange, reply);
    error_set("%s", reply->message);
    for (int i = 0; reply->warning[0] && i < request->config_count; i++)
        tuning_flag(tuning, tuning_find(tuning, &request->configs[i]), reply->warning);
    return reply->error;
}

static int run_exchange(Exchange *exchange, const Config *reference, bool explain, Reply *reply) {
    const Case *input = &exchange->request.input;
    *reply = (Reply){.verdict = VERDICT_OK};
    int error = send_request(exchange, reference, explain, reply);
    free((void *)exchange->binaries.items);
    bool in_reference = error == SEGOPS_ERR_CUDA || error == SEGOPS_ERR_DATA ||
                        error == SEGOPS_ERR_COMPILE || error == SEGOPS_ERR_RESOURCES;
    if (error == SEGOPS_ERR_CUDA && input->unaligned)
        error_set("%s; if the op needs aligned arrays or round sizes, declare align or multiple_of",
                  segops_last_error());
    if (in_reference)
        error_set("%s%s", fitting_blame(exchange->tuning->problem.site->op), segops_last_error());
    if (in_reference || reply->verdict != VERDICT_OK)
        request_name_input(exchange->tuning, input);
    return error;
}

int trial_request(Tuning *tuning, const Request *request, double expected_us, Reply *reply) {
    Exchange exchange = {.tuning = tuning, .request = *request, .expected_us = expected_us};
    return run_exchange(&exchange, NULL, true, reply);
}

int request_comparison(Tuning *tuning, const Case *input, const Config *reference,
                       const Config *rival, Reply *reply) {
    Exchange exchange = {
        .tuning = tuning,
        .request = {.input = *input, .config_count = 1, .configs = {*rival}, .verify = true}};
    return run_exchange(&exchange, reference, false, reply);
}
