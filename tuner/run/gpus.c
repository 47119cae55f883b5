/* Finds a run's GPUs, and who runs candidates on them. */
#include "tuner/run/run.h"

#include <string.h>

static Model *find_model(Run *run, const char *name, int sms) {
    FOR_EACH_MODEL (model, run) {
        if (model->list.gpu.sms == sms && strcmp(model->list.gpu.name, name) == 0)
            return model;
    }
    return NULL;
}

static int add_evaluator(Run *run, const Gpu *gpu, Evaluator *evaluator) {
    Model *model = find_model(run, gpu->name, gpu->sms);
    if (!model) {
        model = &run->models[run->model_count++];
        TRY(jobs_open(gpu, &run->spaces, &model->list));
        jobs_find_projects(&model->list, run->history.home, run->settings.home.data);
    }
    model->evaluators[model->evaluator_count++] = evaluator;
    return SEGOPS_OK;
}

static int add_device(Run *run, int number, bool wrap) {
    const Options *options = &run->settings.options;
    Device *device = &run->devices[run->device_count++].device;
    *device = (Device){.workers = &run->workers,
                       .spaces = &run->spaces,
                       .start = {.device = number,
                                 .wrap_device = wrap,
                                 .method = options->method,
                                 .call = run->call_data},
                       .timeout = options->timeout,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    return device_spawn(device);
}

static int open_workers(Run *run) {
    const Settings *settings = &run->settings;
    run->workers.program = settings_worker(settings, run->worker_path);
    bool by_rank = !settings->given.devices && settings->shard.local_rank >= 0;
    TRY(add_device(run, by_rank ? settings->shard.local_rank : settings->devices[0], by_rank));
    TRY(device_greet(&run->devices[0].device));
    const WorkerHello *first = &run->devices[0].device.hello;
    int count = settings->device_count ? settings->device_count : first->device_count;
    for (int i = 1; i < count && i < MAX_DEVICES; i++)
        TRY(add_device(run, settings->device_count ? settings->devices[i] : i, false));
    TRY(compiler_pool_create(&run->workers, first->cuda_version / 1000,
                             settings_compile_deadline(settings), &run->pool));
    for (int i = 0; i < run->device_count; i++) {
        WorkerEvaluator *worker = &run->devices[i];
        if (i > 0)
            TRY(device_greet(&worker->device));
        worker_evaluator_init(worker, run->pool);
        TRY(add_evaluator(run, &worker->device.hello.gpu, &worker->evaluator));
    }
    return SEGOPS_OK;
}

static int open_log(Run *run) {
    log_evaluator_init(&run->log, &run->history);
    for (size_t i = 0; i < run->history.trial_count && run->model_count < MAX_DEVICES; i++) {
        const Trial *trial = &run->history.trials[i];
        Gpu gpu;
        if (find_model(run, trial->gpu, trial->sms))
            continue;
        TRY(gpu_by_identity(trial->gpu, trial->cc, trial->sms, &gpu));
        TRY(add_evaluator(run, &gpu, &run->log.evaluator));
    }
    return SEGOPS_OK;
}

static int open_own_process(Run *run) {
    TRY(process_evaluator_open(&run->process, run->callbacks, run->settings.options.method));
    run->process.count_waiting = turn_count_waiting;
    run->process.turn = &run->turn;
    return add_evaluator(run, run->process.entered.context->gpu, &run->process.evaluator);
}

int gpus_open(Run *run) {
    return run->callbacks               ? open_own_process(run)
           : run->settings.given.replay ? open_log(run)
                                        : open_workers(run);
}

int gpus_restart(Run *run) {
    for (int i = 0; i < run->device_count; i++) {
        run->devices[i].device.start.method = run->settings.options.method;
        TRY(device_spawn(&run->devices[i].device));
    }
    for (int i = 0; i < run->device_count; i++)
        TRY(device_greet(&run->devices[i].device));
    return SEGOPS_OK;
}

static void close_device(const Settings *settings, Device *device) {
    Printed *printed = &device->printed;
    device_close(device);
    printed_collect(printed);
    size_t kept = strlen(printed->text);
    if (kept)
        settings_notify(settings, "the candidates printed %zu bytes%s:\n%.*s", printed->bytes,
                        printed->bytes > kept ? ", which start" : "",
                        (int)kept - (printed->text[kept - 1] == '\n'), printed->text);
    printed_close(printed);
}

void gpus_close(Run *run) {
    for (int i = 0; i < run->device_count; i++)
        close_device(&run->settings, &run->devices[i].device);
    compiler_pool_free(run->pool);
    log_evaluator_close(&run->log);
    process_evaluator_close(&run->process);
    FOR_EACH_MODEL (model, run) {
        jobs_free(&model->list);
    }
}
