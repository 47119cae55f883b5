/* Caches on real file systems: damage, crashes, permissions, links and full disks. */
#include "cache/publish.h"
#include "tests/support/cache_ordeals.h"
#include "tests/support/cache_samples.h"

#include <glob.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CANNOT_SET_UP = 77, NOBODY = 65534 };

static void run_in_child(void (*body)(int)) {
    int status = finish_child(start_child(body, 0));
    if (status == CANNOT_SET_UP)
        skip_without("root, or user namespaces");
    assert_int_equal(status, 0);
}

static struct stat status_of(const char *name) {
    struct stat status;
    assert_int_equal(lstat(temp_path(name), &status), 0);
    return status;
}

static unsigned mode_of(const char *name) { return status_of(name).st_mode & ALLPERMS; }

static void damaged_copies(void **state) {
    (void)state;
    check_damaged_copies(400);
}

static void concurrent_writers(void **state) {
    (void)state;
    check_concurrent_writers(8, 3);
}

static void killed_writers(void **state) {
    (void)state;
    check_killed_writers(15);
}

static void read_before_the_alarm(int unused) {
    (void)unused;
    alarm(60);
    assert_int_equal(count_records(temp_path("busy")), 3);
    Cache *cache;
    assert_int_equal(mkfifo(temp_path("pipe"), 0600), 0);
    assert_int_equal(cache_open(temp_path("pipe"), &cache), SEGOPS_ERR_CACHE);
}

static void neither_a_writer_nor_a_pipe_blocks_a_reader(void **state) {
    (void)state;
    Publisher writer;
    assert_ok(store_samples(temp_path("busy"), "op", 0, 3));
    assert_ok(publish_begin(temp_path("busy"), &writer));
    run_in_child(read_before_the_alarm);
    publish_end(&writer);
}

static void only_regular_files_are_replaced(void **state) {
    (void)state;
    expect_status(0, "mkdir odd odd/dir && mkfifo odd/pipe");
    const char *const names[] = {"odd/dir", "odd/pipe", "odd/new/"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(store_samples(temp_path(names[i]), "op", 0, 1), SEGOPS_ERR_ARGUMENT);
        assert_contains(segops_last_error(), "must be a regular file");
    }
    assert_string_equal(expect_status(0, "ls -A odd").out, "dir\npipe\n");
}

static void new_files_are_private_and_old_ones_keep_their_mode(void **state) {
    (void)state;
    const char *path = temp_path("mine/deep/c");
    mode_t mask = umask(0);
    assert_ok(store_samples(path, "op", 0, 1));
    umask(mask);
    assert_int_equal(mode_of("mine"), 0700);
    assert_int_equal(mode_of("mine/deep"), 0700);
    assert_int_equal(mode_of("mine/deep/c"), 0600);
    assert_int_equal(mode_of("mine/deep/c.lock"), 0600);

    assert_int_equal(chmod(path, 0664), 0);
    bool given_away = chown(path, NOBODY, NOBODY) == 0;
    assert_ok(store_samples(path, "op", 1, 1));
    assert_int_equal(mode_of("mine/deep/c"), 0664);
    assert_int_equal(mode_of("mine/deep/c.lock"), 0660);
    assert_int_equal(status_of("mine/deep/c").st_uid, given_away ? NOBODY : geteuid());
}

static void links_are_followed_and_stay(void **state) {
    (void)state;
    assert_int_equal(symlink("second", temp_path("first")), 0);
    assert_int_equal(symlink(temp_path("far/target"), temp_path("second")), 0);
    assert_ok(store_samples(temp_path("first"), "op", 0, 1));
    assert_ok(store_samples(temp_path("second"), "op", 1, 1));
    assert_int_equal(count_records(temp_path("far/target")), 2);
    assert_true(S_ISLNK(status_of("first").st_mode) && S_ISLNK(status_of("second").st_mode));

    assert_int_equal(symlink("loop", temp_path("loop")), 0);
    assert_int_equal(store_samples(temp_path("loop"), "op", 0, 1), SEGOPS_ERR_IO);
}

static void a_leftover_temporary_is_removed_not_followed(void **state) {
    (void)state;
    const char *other = temp_file("other", "kept");
    assert_int_equal(symlink(other, temp_path("left.unpublished-abcdef")), 0);
    assert_ok(store_samples(temp_path("left"), "op", 0, 1));
    assert_string_equal(run_shell("cat '%s'", other).out, "kept");
    assert_string_equal(run_shell("cd '%s' && echo left*", temp_path("")).out, "left left.lock\n");
}

static void check_write_refused(const char *path, const char *cause, size_t records) {
    assert_int_equal(store_samples(path, "more", 0, 2000), SEGOPS_ERR_IO);
    assert_contains(segops_last_error(), cause);
    assert_int_equal(count_records(path), records);
    assert_int_equal(glob(format_text("%s.unpublished-*", path), 0, NULL, &(glob_t){0}),
                     GLOB_NOMATCH);
}

/* Root may write anywhere. */
static void use_read_only_places(int unused) {
    (void)unused;
    assert_int_equal(mkdir(temp_path("user"), 0700), 0);
    assert_int_equal(chdir(temp_path("user")), 0);
    if (geteuid() == 0 &&
        (chown(".", NOBODY, NOBODY) || setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
        _exit(CANNOT_SET_UP);
    assert_ok(store_samples("home/c", "op", 0, 3));
    assert_int_equal(chmod("home/c", 0400), 0);
    check_write_refused("home/c", "Permission denied", 3);
    assert_int_equal(chmod("home/c", 0600) | chmod("home", 0500), 0);
    check_write_refused("home/c", "Permission denied", 3);
    assert_int_equal(store_samples("home/.cache/segops/c", "op", 0, 1), SEGOPS_ERR_IO);
    assert_contains(segops_last_error(), "cannot make the folder home/.cache");

    assert_int_equal(chmod("home/c", 0200) | chmod("home", 0700), 0);
    assert_int_equal(store_samples("home/c", "op", 5, 1), SEGOPS_ERR_IO);
    assert_int_equal(chmod("home/c", 0600), 0);
    assert_int_equal(count_records("home/c"), 3);
}

static void read_only_places_are_read_and_never_changed(void **state) {
    (void)state;
    run_in_child(use_read_only_places);
}

static bool write_setting(const char *name, const char *text) {
    FILE *file = fopen(format_text("/proc/self/%s", name), "w");
    if (!file)
        return false;
    fputs(text, file);
    return fclose(file) == 0;
}

/* Any user may mount and chroot as the root of a namespace of their own. */
static bool become_root(void) {
    const char *user = format_text("0 %u 1", geteuid()), *group = format_text("0 %u 1", getegid());
    return geteuid() == 0 || (unshare(CLONE_NEWUSER) == 0 && write_setting("setgroups", "deny") &&
                              write_setting("uid_map", user) && write_setting("gid_map", group));
}

static void mount_privately(const char *folder) {
    if (!become_root() || unshare(CLONE_NEWNS) ||
        mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) ||
        mount("none", folder, "tmpfs", 0, "size=256k"))
        _exit(CANNOT_SET_UP);
}

static void fill_a_small_disk(int unused) {
    (void)unused;
    assert_int_equal(mkdir(temp_path("disk"), 0700), 0);
    mount_privately(temp_path("disk"));
    assert_ok(store_samples(temp_path("disk/c"), "op", 0, 30));
    check_write_refused(temp_path("disk/c"), "No space left", 30);
    assert_ok(store_samples(temp_path("disk/c"), "op", 30, 1));
}

static void a_full_disk_leaves_the_old_cache(void **state) {
    (void)state;
    run_in_child(fill_a_small_disk);
}

static void meet_the_size_limit(int unused) {
    (void)unused;
    const char *path = temp_path("limited");
    assert_ok(store_samples(path, "op", 0, 30));
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){256 << 10, 256 << 10}), 0);
    check_write_refused(path, "ulimit -f", 30);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}), 0);
    Cache *cache;
    assert_int_equal(cache_open(path, &cache), SEGOPS_ERR_IO);
}

static void a_limit_on_file_size_is_an_error_not_a_signal(void **state) {
    (void)state;
    run_in_child(meet_the_size_limit);
}

static void lose_proc(int unused) {
    (void)unused;
    assert_ok(store_samples(temp_path("jail/c"), "op", 0, 1));
    if (!become_root() || chroot(temp_path("jail")) || chdir("/"))
        _exit(CANNOT_SET_UP);
    Cache *cache;
    assert_int_equal(cache_open("c", &cache), SEGOPS_ERR_IO);
    assert_contains(segops_last_error(), "caches need /proc");
}

static void without_proc_the_error_says_so(void **state) {
    (void)state;
    run_in_child(lose_proc);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_copies),
        cmocka_unit_test(concurrent_writers),
        cmocka_unit_test(killed_writers),
        cmocka_unit_test(neither_a_writer_nor_a_pipe_blocks_a_reader),
        cmocka_unit_test(only_regular_files_are_replaced),
        cmocka_unit_test(new_files_are_private_and_old_ones_keep_their_mode),
        cmocka_unit_test(links_are_followed_and_stay),
        cmocka_unit_test(a_leftover_temporary_is_removed_not_followed),
        cmocka_unit_test(read_only_places_are_read_and_never_changed),
        cmocka_unit_test(a_full_disk_leaves_the_old_cache),
        cmocka_unit_test(a_limit_on_file_size_is_an_error_not_a_signal),
        cmocka_unit_test(without_proc_the_error_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
