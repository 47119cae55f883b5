#include "tuner/run/settings.h"

#include "base/sized.h"
#include "base/text.h"
#include "tuner/process/system.h"
#include "tuner/store/listing.h"
#include "tuner/store/shard_marks.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_TIMEOUT = 10, COMPILE_TIMEOUTS = 6 };

/* Sets `second` if the option's value is the second of its two words. */
static int read_either(const char *option, const char *text, const char *first_word,
                       const char *second_word, bool *second) {
    *second = text && strcmp(text, second_word) == 0;
    if (!text || *second || strcmp(text, first_word) == 0)
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT, "%s is %s or %s, not '%s'", option, first_word, second_word,
                text);
}

static int read_method(const segtune_options *given, Method *method) {
    TRY(read_either("--l2", given->l2, "cold", "warm", &method->warm_l2));
    TRY(read_either("--timer", given->timer, "cupti", "events", &method->use_events));
    TRY(read_either("--launch", given->launch, "eager", "graph", &method->in_graph));
    TRY(read_either("--objective", given->objective, "time", "energy", &method->energy));
    if (method->energy && given->l2 && !method->warm_l2)
        return FAIL(SEGOPS_ERR_ARGUMENT, "energy is measured over launches back to back, so L2 "
                                         "cannot be cold");
    method->warm_l2 |= method->energy;
    return SEGOPS_OK;
}

static int read_devices(const char *text, Settings *settings) {
    settings->device_count = 0;
    if (strcmp(text, "all") == 0)
        return SEGOPS_OK;
    for (const char *at = text;; at++) {
        char *end;
        long device = strtol(at, &end, 10);
        if (end == at || (*end && *end != ',') || device < 0 || device >= MAX_DEVICES)
            return FAIL(SEGOPS_ERR_ARGUMENT,
                        "--devices takes 'all' or a list such as 0,1, not '%s'", text);
        for (int i = 0; i < settings->device_count; i++)
            if (settings->devices[i] == device)
                return FAIL(SEGOPS_ERR_ARGUMENT, "--devices names device %ld twice", device);
        settings->devices[settings->device_count++] = (int)device;
        at = end;
        if (!*at)
            return SEGOPS_OK;
    }
}

static int64_t variable(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    int64_t value;
    return text && text_to_int(text, &value) && value >= 0 && value < INT32_MAX ? value : otherwise;
}

/* An array's element may itself start several tasks; then each task is a shard. */
static bool find_own_shard(int64_t *index, int64_t *count, int *local_rank) {
    int64_t element = variable("SLURM_ARRAY_TASK_ID", -1),
            step = variable("SLURM_ARRAY_TASK_STEP", 1);
    int64_t rank = variable("OMPI_COMM_WORLD_RANK", -1),
            ranks = variable("OMPI_COMM_WORLD_SIZE", 1);
    *local_rank = (int)variable("OMPI_COMM_WORLD_LOCAL_RANK", -1);
    if (rank < 0) {
        rank = variable("SLURM_PROCID", -1);
        ranks = variable("SLURM_STEP_NUM_TASKS",
                         element < 0 || rank > 0 ? variable("SLURM_NTASKS", 1) : 1);
        *local_rank = (int)variable("SLURM_LOCALID", -1);
    }
    *index = rank < 0 ? 0 : rank;
    *count = ranks;
    if (element >= 0) {
        int64_t first = variable("SLURM_ARRAY_TASK_MIN", 0), stride = step ? step : 1;
        int64_t span = variable("SLURM_ARRAY_TASK_MAX", first - stride) - first;
        *index += ranks * ((element - first) / stride);
        *count *= variable("SLURM_ARRAY_TASK_COUNT", span / stride + 1);
    }
    return element >= 0 || rank >= 0;
}

static int read_shard(const char *text, Shard *shard) {
    int64_t index = -1, count = 0;
    bool automatic = strcmp(text, "auto") == 0;
    if (automatic && !find_own_shard(&index, &count, &shard->local_rank))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--shard auto needs a Slurm array or task, or mpirun: none "
                    "of SLURM_ARRAY_TASK_ID, SLURM_PROCID and "
                    "OMPI_COMM_WORLD_RANK is set");
    const char *slash = strchr(text, '/');
    char first[32];
    snprintf(first, sizeof first, "%.*s", slash ? (int)(slash - text) : 0, text);
    bool parsed =
        automatic || (slash && text_to_int(first, &index) && text_to_int(slash + 1, &count));
    if (!parsed || index < 0 || index >= count || count > MOST_SHARDS)
        return automatic ? FAIL(SEGOPS_ERR_ARGUMENT,
                                "--shard auto finds shard %lld of %lld: use an array without gaps",
                                (long long)index, (long long)count)
                         : FAIL(SEGOPS_ERR_ARGUMENT,
                                "--shard takes 'auto' or I/N with I from 0 to N-1, not '%s'", text);
    shard->index = (int)index;
    shard->count = (int)count;
    return SEGOPS_OK;
}

static int check_numbers(const segtune_options *given) {
    if (given->trials < 0 || given->trials > INT32_MAX || !(given->seconds >= 0) ||
        (given->trials && given->seconds > 0))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "a budget is a number of trials or of seconds, not both, and not negative");
    if (!(given->timeout >= 0) || given->memory_bytes < 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "timeout and memory_bytes cannot be negative");
    return SEGOPS_OK;
}

static int check_task(const segtune_options *given) {
    if (given->space && given->space_text)
        return FAIL(SEGOPS_ERR_ARGUMENT, "set space or space_text, not both");
    if (!given->space && !given->space_text && !given->workload && !given->refresh)
        return FAIL(SEGOPS_ERR_ARGUMENT, "name a space with --space; see segtune --help");
    if (given->refresh && (given->workload || given->replay || given->force))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--refresh cannot go with --workload, --replay or --force");
    if (given->refresh && (given->objective || given->l2 || given->launch))
        return FAIL(SEGOPS_ERR_ARGUMENT, "--refresh measures each winner as it was tuned, so it "
                                         "takes no --objective, --l2 or --launch");
    return SEGOPS_OK;
}

int settings_read(const segtune_options *options, Settings *settings) {
    *settings =
        (Settings){.given.size = sizeof settings->given, .shard = {0, 1, -1}, .device_count = 1};
    if (!options)
        return FAIL(SEGOPS_ERR_ARGUMENT, "options is a null pointer");
    TRY(CHECK_SIZE(options, segtune_options));
    COPY_SIZED(&settings->given, options);
    const segtune_options *given = &settings->given;
    TRY(check_task(given));
    TRY(check_numbers(given));
    settings->options = (Options){.strategy = given->strategy,
                                  .trials = given->trials,
                                  .seconds = given->seconds,
                                  .seed = given->seed,
                                  .timeout = given->timeout > 0 ? given->timeout : USUAL_TIMEOUT,
                                  .memory_cap = given->memory_bytes,
                                  .force = given->force,
                                  .refresh = given->refresh,
                                  .tune_compiler = given->tune_compiler};
    if (given->devices)
        TRY(read_devices(given->devices, settings));
    if (given->shard)
        TRY(read_shard(given->shard, &settings->shard));
    return read_method(given, &settings->options.method);
}

int settings_find_cache(Settings *settings) {
    const segtune_options *given = &settings->given;
    if (given->replay && !given->cache)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--replay with --space needs --cache, to keep replayed winners apart");
    TRY(cache_path_or_default(given->cache, &settings->home));
    buffer_printf(&settings->cache, "%s", settings->home.data);
    /* Shards that cannot be told their own file each get one. */
    if (given->shard && (!given->cache || strcmp(given->shard, "auto") == 0))
        buffer_printf(&settings->cache, ".%d-of-%d.shard", settings->shard.index,
                      settings->shard.count);
    return buffer_check(&settings->cache);
}

void settings_free(Settings *settings) {
    buffer_free(&settings->cache);
    buffer_free(&settings->home);
}

double settings_compile_deadline(const Settings *settings) {
    return COMPILE_TIMEOUTS * settings->options.timeout;
}

const char *settings_worker(const Settings *settings, char path[PATH_MAX]) {
    static const char *const places[] = {"segtune", "../bin/segtune"};
    if (settings->given.worker)
        return settings->given.worker;
    Dl_info library;
    for (size_t i = 0; i < COUNT_OF(places) && dladdr((const void *)places, &library); i++) {
        path_beside(library.dli_fname, places[i], path);
        if (strchr(library.dli_fname, '/') && access(path, X_OK) == 0)
            return path;
    }
    return "segtune";
}

void settings_notify(const Settings *settings, const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (settings->given.notice)
        settings->given.notice(settings->given.user, message);
}
