#include "tuner/cli/progress.h"

#include "tuner/process/system.h"
#include "tuner/store/listing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 24 };

Progress progress_start(size_t job_count) {
    const char *terminal = getenv("TERM");
    bool can_redraw = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    return (Progress){.on_terminal = can_redraw, .started = now_seconds(), .job_count = job_count};
}

void progress_clear(const Progress *progress) {
    if (progress->on_terminal)
        fputs("\r\033[K", stderr);
}

void progress_job_ended(Progress *progress, const Job *job) {
    progress->ended_count++;
    if (progress->on_terminal)
        return;
    fprintf(stderr, "[%zu/%zu] %s%s%s: ", progress->ended_count, progress->job_count,
            job->site.op->name, job->key[0] ? " " : "", job->key);
    if (job->state == JOB_TUNED)
        fprintf(stderr, "%.1f us after %d trial%s\n", job->record.time_us, job->record.trials,
                plural((size_t)job->record.trials));
    else if (job->state == JOB_FRESH)
        fprintf(stderr, "its winner passed the checks again\n");
    else
        fprintf(stderr, "failed: %.*s\n", (int)strcspn(job->note, "\n"), job->note);
}

/* A line that wraps cannot be drawn over. */
static int usable_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
}

void progress_draw(const Progress *progress, double running, int64_t trials) {
    if (!progress->on_terminal || !progress->job_count)
        return;
    double done = ((double)progress->ended_count + running) / (double)progress->job_count;
    char bar[BAR_CELLS + 1] = {0}, left[32] = "";
    for (int i = 0; i < BAR_CELLS; i++)
        bar[i] = i < done * BAR_CELLS ? '#' : '.';
    if (done > 0.01) {
        long seconds = (long)((now_seconds() - progress->started) * (1 - done) / done + 1);
        snprintf(left, sizeof left, ", %ld:%02ld left", seconds / 60, seconds % 60);
    }
    char line[128];
    snprintf(line, sizeof line, "[%s] %zu/%zu bucket%s, %lld trial%s%s", bar, progress->ended_count,
             progress->job_count, plural(progress->job_count), (long long)trials,
             plural((size_t)trials), left);
    fprintf(stderr, "\r%.*s\033[K", usable_columns(), line);
}
