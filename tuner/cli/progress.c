#include "tuner/cli/progress.h"

#include "tuner/cli/cli.h"

#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 24, LINE_BYTES = 128 };

/* Without a terminal, the pauses between lines grow with the run. */
static const double SHORTEST_PAUSE_SECONDS = 2, LONGEST_PAUSE_SECONDS = 60, PAUSE_SHARE = 0.1;

static bool has_bar;

void progress_clear(void) {
    if (has_bar)
        fputs("\r\033[K", stderr);
    has_bar = false;
}

static void print_ended(const segtune_progress *progress) {
    const segtune_bucket *bucket = progress->ended;
    fprintf(stderr, "[%zu/%zu] %s%s%s: ", progress->ended_buckets, progress->buckets, bucket->op,
            bucket->bucket[0] ? " " : "", bucket->bucket);
    if (bucket->status == SEGTUNE_TUNED)
        fprintf(stderr, "%.1f us after %d trial%s\n", bucket->time_us, bucket->trials,
                plural((size_t)bucket->trials));
    else if (bucket->status == SEGTUNE_FRESH)
        fprintf(stderr, "its winner passed the checks again\n");
    else
        fprintf(stderr, "failed: %.*s\n", (int)strcspn(bucket->note, "\n"), bucket->note);
}

/* A line that wraps cannot be drawn over. */
static int usable_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
}

/* "3/8 buckets, 210 trials, 0:42 left" */
static void describe(const segtune_progress *progress, char *text, size_t size) {
    double done = progress->done;
    char left[48] = "";
    if (done > 0.01) {
        long seconds = (long)(progress->seconds * (1 - done) / done + 1);
        snprintf(left, sizeof left, ", %ld:%02ld left", seconds / 60, seconds % 60);
    }
    snprintf(text, size, "%zu/%zu bucket%s, %lld trial%s%s", progress->ended_buckets,
             progress->buckets, plural(progress->buckets), (long long)progress->trials,
             plural((size_t)progress->trials), left);
}

static void draw_bar(const segtune_progress *progress) {
    char bar[BAR_CELLS + 1] = {0}, text[LINE_BYTES], line[2 * LINE_BYTES];
    for (int i = 0; i < BAR_CELLS; i++)
        bar[i] = i < progress->done * BAR_CELLS ? '#' : '.';
    describe(progress, text, sizeof text);
    snprintf(line, sizeof line, "[%s] %s", bar, text);
    fprintf(stderr, "\r%.*s\033[K", usable_columns(), line);
    has_bar = true;
}

static void print_line(const segtune_progress *progress) {
    static double last_seconds;
    double pause =
        fmin(fmax(PAUSE_SHARE * progress->seconds, SHORTEST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS);
    char text[LINE_BYTES];
    if (progress->ended)
        print_ended(progress);
    else if (progress->seconds >= last_seconds + pause) {
        describe(progress, text, sizeof text);
        fprintf(stderr, "so far: %s\n", text);
    } else if (progress->seconds >= last_seconds) /* else a new round has begun */
        return;
    last_seconds = progress->seconds;
}

void progress_show(const segtune_progress *progress) {
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0))
        draw_bar(progress);
    else
        print_line(progress);
}
