/* segtune --space: tunes, stores the winners and sums up. */
#include "tuner/cli/commands.h"
#include "tuner/process/system.h"
#include "tuner/run/run.h"

#include <stdlib.h>

int command_tune(const Cli *cli) {
    Run *run = must_alloc(1, sizeof *run);
    int error = run_open(cli, run);
    if (!error)
        error = run_tune(run);
    int status = error ? cli_fail(cli, error) : summary_has_failures(run) ? EXIT_FAILED : EXIT_DONE;
    if (!error && cli->json)
        cli_print_json(summary_to_json(run));
    else if (!error)
        summary_print(run);
    run_close(run);
    free(run);
    return status;
}
