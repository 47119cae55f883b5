/* segtune's command line, parsed once for all commands. */
#ifndef TUNER_CLI_CLI_H
#define TUNER_CLI_CLI_H

#include "runtime/space/space.h"
#include "tuner/process/system.h"

#include <jansson.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* An option is NULL or false where it was not given. */
typedef struct {
    char *const *operands; /* after the command's name */
    int operand_count;
    const char *space, *cache, *only, *budget, *seed, *strategy, *shard, *devices, *gpu;
    const char *replay, *workload, *objective, *l2, *timer, *launch, *timeout, *memory;
    const char *output, *format, *block, *loss;
    const char *kernel, *skip, *source, *flags, *build;
    bool json, dry_run, refresh, force, tune_compiler, help, version;
} Cli;

/* Prints segops_last_error() and returns the exit status for `error`: bad input is EXIT_USAGE.
 * With --json, also prints {"error": ...}. */
int cli_fail(const Cli *cli, int error);
/* Prints the object on standard output and releases it. */
void cli_print_json(json_t *object);
/* Parses a whole number in [min, max]; the error names `option`. */
int cli_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value);
/* Appends --cache, else the default cache. */
int cli_cache_path(const Cli *cli, Buffer *path);
/* Prints on standard output, with '?' for whatever a terminal would take as a command. */
void print_inert(const char *text);
/* Prints on standard error. */
void cli_notice(void *unused, const char *message);

#endif
