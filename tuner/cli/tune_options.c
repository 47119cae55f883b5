#include "tuner/cli/tune_options.h"

#include "base/text.h"
#include "tuner/process/child.h"

#include <string.h>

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

static int read_budget(const char *text, segtune_options *options) {
    int64_t trials;
    if (text_to_int(text, &trials) && trials > 0 && trials <= INT32_MAX)
        options->trials = trials;
    if (options->trials || parse_duration(text, false, &options->seconds))
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT,
                "--budget takes a number of trials or a time such as 30s or 2m, not '%s'", text);
}

int tune_options_read(const Cli *cli, segtune_options *options) {
    *options = (segtune_options){.size = sizeof *options,
                                 .space = cli->space,
                                 .cache = cli->cache,
                                 .only = cli->only,
                                 .workload = cli->workload,
                                 .replay = cli->replay,
                                 .strategy = cli->strategy,
                                 .objective = cli->objective,
                                 .l2 = cli->l2,
                                 .timer = cli->timer,
                                 .launch = cli->launch,
                                 .devices = cli->devices,
                                 .shard = cli->shard,
                                 .refresh = cli->refresh,
                                 .force = cli->force,
                                 .tune_compiler = cli->tune_compiler,
                                 .worker = OWN_EXECUTABLE};
    int64_t seed = 0, mebibytes = 0;
    if (cli->budget)
        TRY(read_budget(cli->budget, options));
    if (cli->seed)
        TRY(cli_integer("--seed", cli->seed, 0, INT64_MAX, &seed));
    if (cli->timeout && !parse_duration(cli->timeout, true, &options->timeout))
        return FAIL(SEGOPS_ERR_ARGUMENT, "--timeout takes seconds, not '%s'", cli->timeout);
    if (cli->memory)
        TRY(cli_integer("--memory", cli->memory, 1, INT32_MAX, &mebibytes));
    options->seed = (uint64_t)seed;
    options->memory_bytes = mebibytes << 20;
    return SEGOPS_OK;
}
