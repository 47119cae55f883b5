#include "cache/publish.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, SIBLING_BYTES = PATH_MAX + sizeof ".lock" };

static int fail_writing(const char *path) {
    return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

/* The length of the path's folder, with its slash. */
static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Unlike realpath(), also follows a link whose target is yet to be made. */
static int follow_links(const char *path, char target[PATH_MAX]) {
    char link[PATH_MAX];
    const char *next = path;
    size_t kept = 0;
    for (int hops = 0; hops <= MOST_LINKS; hops++) {
        if (kept + strlen(next) >= PATH_MAX)
            return FAIL(SEGOPS_ERR_IO, "the path is too long: %s", path);
        memcpy(target + kept, next, strlen(next) + 1);
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return SEGOPS_OK;
        link[length] = '\0';
        next = link;
        kept = link[0] == '/' ? 0 : folder_length(target);
    }
    errno = ELOOP;
    return fail_writing(path);
}

/* Before a lock file is made beside it. A rename would replace even a device or a read-only file.
 */
static int check_target(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!path[folder_length(path)] || (exists && !S_ISREG(status.st_mode)))
        return FAIL(SEGOPS_ERR_ARGUMENT, "cannot write %s: a cache must be a regular file", path);
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return fail_writing(path);
    return SEGOPS_OK;
}

/* Gives the file the old one's owner and group where that is allowed, and then `mode`. */
static void inherit_access(int fd, const struct stat *old, mode_t mode) {
    if (fchown(fd, old->st_uid, old->st_gid) != 0 && fchown(fd, (uid_t)-1, old->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3; /* our group gets what others had */
    fchmod(fd, mode);
}

/* Whoever may write the target may take its lock, and nobody else. */
static void share_lock(const Publisher *publisher) {
    struct stat target;
    if (stat(publisher->path, &target) != 0)
        return;
    mode_t writers = S_IWUSR | (target.st_mode & (S_IWGRP | S_IWOTH));
    inherit_access(publisher->lock, &target, writers | writers << 1);
}

int publish_begin(const char *path, Publisher *publisher) {
    TRY(follow_links(path, publisher->path));
    TRY(check_target(publisher->path));
    TRY(file_make_parents(publisher->path));
    char lock[SIBLING_BYTES];
    snprintf(lock, sizeof lock, "%s.lock", publisher->path);
    publisher->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (publisher->lock < 0)
        return fail_writing(lock);
    while (flock(publisher->lock, LOCK_EX) != 0)
        if (errno != EINTR) {
            error_set("cannot lock %s: %s; keep the cache on a file system with locks", lock,
                      strerror(errno));
            close(publisher->lock);
            return SEGOPS_ERR_IO;
        }
    share_lock(publisher);
    return SEGOPS_OK;
}

void publish_end(Publisher *publisher) {
    flock(publisher->lock, LOCK_UN); /* closing is not enough while a forked child shares it */
    close(publisher->lock);
}

/* Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path) {
    char folder[SIBLING_BYTES];
    snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(path), path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

int publish(const Publisher *publisher, const void *bytes, size_t length) {
    const char *path = publisher->path;
    char temporary[SIBLING_BYTES];
    snprintf(temporary, sizeof temporary, "%s.tmp", path);
    unlink(temporary); /* what a killed writer left */
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_writing(temporary);
    struct stat old;
    if (stat(path, &old) == 0)
        inherit_access(fd, &old, old.st_mode & ACCESSPERMS);
    int error =
        file_write_all(fd, bytes, length) && fsync(fd) == 0 ? SEGOPS_OK : fail_writing(path);
    if (close(fd) != 0 && !error)
        error = fail_writing(path);
    if (!error && rename(temporary, path) != 0)
        error = fail_writing(path);
    if (error)
        unlink(temporary);
    else
        sync_folder(path);
    return error;
}
