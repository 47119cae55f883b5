#include "tuner/run/settings.h"

#include "base/text.h"
#include "tuner/store/shard_marks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_TIMEOUT = 10, COMPILE_TIMEOUTS = 6 };

/* "30s", "2m" or "1h"; where `bare_is_seconds`, also "30". */
static bool parse_duration(const char *text, bool bare_is_seconds, double *seconds) {
    char number[32];
    size_t length = strspn(text, "0123456789.");
    const char *unit = text + length;
    double scale = !strcmp(unit, "s") || (bare_is_seconds && !*unit) ? 1
                   : !strcmp(unit, "ms")                             ? 1e-3
                   : !strcmp(unit, "m") || !strcmp(unit, "min")      ? 60
                   : !strcmp(unit, "h")                              ? 3600
                                                                     : 0;
    snprintf(number, sizeof number, "%.*s", (int)length, text);
    if (!text_to_real(number, seconds))
        return false;
    *seconds *= scale;
    return *seconds > 0;
}

static int read_budget(const char *text, Settings *settings) {
    if (text_to_int(text, &settings->trials) ? settings->trials > 0 && settings->trials <= INT32_MAX
                                             : parse_duration(text, false, &settings->seconds))
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT,
                "--budget takes a number of trials or a time such as 30s or 2m, not '%s'", text);
}

/* Sets `second` if the option's value is the second of its two words. */
static int read_either(const char *option, const char *text, const char *first_word,
                       const char *second_word, bool *second) {
    *second = text && strcmp(text, second_word) == 0;
    if (!text || *second || strcmp(text, first_word) == 0)
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT, "%s is %s or %s, not '%s'", option, first_word, second_word,
                text);
}

static int read_method(const Cli *cli, Method *method) {
    TRY(read_either("--l2", cli->l2, "cold", "warm", &method->warm_l2));
    TRY(read_either("--timer", cli->timer, "cupti", "events", &method->use_events));
    TRY(read_either("--objective", cli->objective, "time", "energy", &method->energy));
    if (method->energy && cli->l2 && !method->warm_l2)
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

static int check_task(const Cli *cli) {
    if (!cli->space && !cli->workload && !cli->refresh)
        return FAIL(SEGOPS_ERR_ARGUMENT, "name a space with --space; see segtune --help");
    if (cli->refresh && (cli->workload || cli->replay || cli->force))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--refresh cannot go with --workload, --replay or --force");
    if (cli->refresh && (cli->objective || cli->l2))
        return FAIL(
            SEGOPS_ERR_ARGUMENT,
            "--refresh measures each winner as it was tuned, so it takes no --objective or --l2");
    return SEGOPS_OK;
}

int settings_read(const Cli *cli, Settings *settings) {
    *settings =
        (Settings){.cli = cli, .timeout = USUAL_TIMEOUT, .shard = {0, 1, -1}, .device_count = 1};
    TRY(check_task(cli));
    int64_t number = 0;
    if (cli->budget)
        TRY(read_budget(cli->budget, settings));
    if (cli->seed)
        TRY(cli_integer("--seed", cli->seed, 0, INT64_MAX, &number));
    settings->seed = (uint64_t)number;
    if (cli->timeout && !parse_duration(cli->timeout, true, &settings->timeout))
        return FAIL(SEGOPS_ERR_ARGUMENT, "--timeout takes seconds, not '%s'", cli->timeout);
    if (cli->memory)
        TRY(cli_integer("--memory", cli->memory, 1, INT32_MAX, &settings->memory_cap));
    settings->memory_cap <<= 20;
    if (cli->devices)
        TRY(read_devices(cli->devices, settings));
    if (cli->shard)
        TRY(read_shard(cli->shard, &settings->shard));
    return read_method(cli, &settings->method);
}

int settings_find_cache(Settings *settings) {
    const Cli *cli = settings->cli;
    if (cli->replay && !cli->cache)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--replay with --space needs --cache, to keep replayed winners apart");
    TRY(cli_cache_path(cli, &settings->home));
    buffer_printf(&settings->cache, "%s", settings->home.data);
    /* Shards that cannot be told their own file each get one. */
    if (cli->shard && (!cli->cache || strcmp(cli->shard, "auto") == 0))
        buffer_printf(&settings->cache, ".%d-of-%d.shard", settings->shard.index,
                      settings->shard.count);
    return buffer_check(&settings->cache);
}

void settings_free(Settings *settings) {
    buffer_free(&settings->cache);
    buffer_free(&settings->home);
}

int64_t settings_budget(const Settings *settings, const Op *op) {
    return settings->seconds > 0 ? INT32_MAX : settings->trials ? settings->trials : op->budget;
}

double settings_compile_deadline(const Settings *settings) {
    return COMPILE_TIMEOUTS * settings->timeout;
}
