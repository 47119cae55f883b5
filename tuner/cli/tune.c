/* segtune --space: tunes, stores the winners and sums up. */
#include "tuner/cli/commands.h"
#include "tuner/cli/progress.h"
#include "tuner/cli/summary.h"
#include "tuner/cli/tune_options.h"

#include <signal.h>

static volatile sig_atomic_t interrupted_by;

static void note_signal(int number) { interrupted_by = number; }

/* Until the first bucket begins, there is nothing that a signal's own action could lose. */
static void catch_signals(void) {
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, hang_up;
    sigaction(SIGHUP, NULL, &hang_up); /* under nohup, it is to be ignored */
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        if (stopping[i] != SIGHUP || hang_up.sa_handler != SIG_IGN)
            sigaction(stopping[i], &action, NULL);
}

static int show_progress(void *has_begun, const segtune_progress *progress) {
    if (!*(bool *)has_begun)
        catch_signals();
    *(bool *)has_begun = true;
    progress_show(progress);
    return interrupted_by;
}

static void show_notice(void *unused, const char *message) {
    progress_clear();
    cli_notice(unused, message);
}

int command_tune(const Cli *cli) {
    segtune_options options;
    bool has_begun = false;
    char *json = NULL;
    int error = tune_options_read(cli, &options);
    options.progress = show_progress;
    options.notice = show_notice;
    options.user = &has_begun;
    if (!error)
        error = segtune_space(&options, &json);
    progress_clear();
    if (!json && interrupted_by) {
        if (error != SEGTUNE_STOPPED)
            cli_notice(NULL, segtune_last_error());
        cli_notice(NULL, "interrupted; the same command goes on from here");
        return 128 + interrupted_by;
    }
    if (!json)
        return cli_fail(cli, error);
    if (cli->json)
        puts(json);
    else
        summary_print(&options, json);
    segtune_free(json);
    return error ? EXIT_FAILED : EXIT_DONE;
}
