/* A run that is stopped, or loses a worker, while a kernel hangs. */
#include "tests/tuner/tuning.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANDIDATES = 6, BEFORE_THE_HANG = 3, PATIENCE_MS = 120000 };
static const char *const KEYS = "params: {us: [400, 300, 200, -1, 100, 150]}";
static const char *const OPTIONS = "--strategy exhaustive --timeout 1.5 --json";

typedef struct {
    pid_t pid;
    int errors; /* a pipe, which stays open as long as any worker lives */
} Running;

static Running start_tuning(const char *space) {
    const char *command = format_text("PATH='%s':$PATH; exec %s >'%s'", build_path(""),
                                      tune_command(space, OPTIONS), temp_path("out.json"));
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    close(ends[1]);
    Trial *trials;
    for (int waited_ms = 0; logged_trials(space, &trials) < BEFORE_THE_HANG; waited_ms += 10) {
        assert_true(waited_ms < PATIENCE_MS);
        usleep(10000);
    }
    usleep(50000);
    return (Running){pid, ends[0]};
}

static int wait_for(Running running) {
    int status;
    assert_int_equal(waitpid(running.pid, &status, 0), running.pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Fails unless every worker is gone within that time. */
static const char *last_words(Running running, int milliseconds) {
    struct pollfd hang_up = {.fd = running.errors};
    assert_int_equal(poll(&hang_up, 1, milliseconds), 1);
    char text[4096] = {0};
    assert_true(read(running.errors, text, sizeof text - 1) >= 0);
    close(running.errors);
    return format_text("%s", text);
}

static void assert_goes_on(const char *space) {
    Trial *trials;
    int done = (int)logged_trials(space, &trials);
    json_t *run = run_json("%s", tune_command(space, OPTIONS));
    assert_int_equal(int_at(run, "trials"), CANDIDATES - done);
    assert_string_equal(winner_of(run), "us=100");
    assert_int_equal(json_array_size(json_at(run, "rejected")), 1);
    assert_contains(verdict_on(run, "us=-1"), "timeout: ");
}

static void test_ctrl_c_leaves_no_worker_and_loses_no_trial(void **state) {
    (void)state;
    const char *space = paced_space("interrupted", KEYS);
    Running running = start_tuning(space);
    kill(running.pid, SIGINT);
    assert_int_equal(wait_for(running), 128 + SIGINT);
    assert_contains(last_words(running, 0), "the same command goes on from here");
    assert_goes_on(space);
}

static void test_nor_does_kill_9(void **state) {
    (void)state;
    const char *space = paced_space("killed", KEYS);
    Running running = start_tuning(space);
    kill(running.pid, SIGKILL);
    assert_int_equal(wait_for(running), -SIGKILL);
    last_words(running, 20000);
    assert_goes_on(space);
}

static json_t *finish(Running running) {
    wait_for(running);
    last_words(running, 0);
    return run_json("cat '%s'", temp_path("out.json"));
}

static void test_a_worker_that_is_killed_from_outside_convicts_nobody(void **state) {
    (void)state;
    Running running = start_tuning(paced_space("orphaned", KEYS));
    assert_int_equal(
        run_shell("kill -9 $(cat /proc/[0-9]*/stat 2>/dev/null | awk '$4 == %d { print $1 }')",
                  running.pid)
            .status,
        0);
    json_t *run = finish(running);
    assert_string_equal(winner_of(run), "us=100");
    assert_int_equal(json_array_size(json_at(run, "rejected")), 1);
    assert_contains(verdict_on(run, "us=-1"), "timeout: ");
}

/* The worker that replaces the hung one reads the space again. */
static void test_a_space_that_is_edited_under_way_stops_the_run(void **state) {
    (void)state;
    Running running = start_tuning(paced_space("edited", KEYS));
    paced_space("edited", "params: {us: [400, 300, 200, 900, 800, 10]}");
    assert_contains(json_text_at(finish(running), "error"), "was changed during the run");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_ctrl_c_leaves_no_worker_and_loses_no_trial),
        double_test(test_nor_does_kill_9),
        double_test(test_a_worker_that_is_killed_from_outside_convicts_nobody),
        double_test(test_a_space_that_is_edited_under_way_stops_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
