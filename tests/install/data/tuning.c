/* Tunes a bucket of saxpy's space, and looks its winner up. */
#define _POSIX_C_SOURCE 200809L
#include <segtune.h>

#include <signal.h>
#include <stdio.h>

static unsigned long handled_signals(void) {
    unsigned long handled = 0;
    struct sigaction action;
    for (int i = 1; i < 32; i++)
        if (sigaction(i, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            handled |= 1UL << i;
    return handled;
}

int main(int argc, char **argv) {
    unsigned long before = handled_signals();
    segtune_options tuning = SEGOPS_INIT(segtune_options);
    tuning.space = argv[argc - 1];
    tuning.only = "n <= 2**16";
    tuning.trials = 2;
    tuning.timeout = 120;
    if (segtune_space(&tuning, NULL))
        return puts(segtune_last_error());
    if (handled_signals() != before)
        return puts("a signal was taken over");

    const char *spaces[] = {tuning.space, NULL};
    const int64_t shape[] = {1 << 16};
    segops_options options = SEGOPS_INIT(segops_options);
    segops_choice choice = SEGOPS_INIT(segops_choice);
    segops *handle;
    segops_op *op;
    options.spaces = spaces;
    if (segops_open(&options, &handle) || segops_find(handle, "saxpy", &op) || segops_lookup(op, shape, 1, &choice))
        return puts(segops_last_error());
    if (choice.match == SEGOPS_MATCH_BUCKET)
        puts("served its winner, with every signal as it was");
    return 0;
}
