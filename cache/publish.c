#include "cache/publish.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY ".unpublished-"
#define UNIQUE "XXXXXX"

enum { MOST_LINKS = 40, SIBLING_BYTES = PATH_MAX + sizeof(TEMPORARY UNIQUE) };
enum { CLAIM_POLL_US = 1000, CLAIM_POLLS = 5000 };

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
    /* It only saves wasted work, so a file system without locks will do. */
    while (flock(publisher->lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
    share_lock(publisher);
    publisher->seen = open(publisher->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return SEGOPS_OK;
}

void publish_end(Publisher *publisher) {
    if (publisher->seen >= 0)
        close(publisher->seen);
    flock(publisher->lock, LOCK_UN); /* closing is not enough while a forked child shares it */
    close(publisher->lock);
}

static void folder_of(const char *path, char folder[SIBLING_BYTES]) {
    snprintf(folder, SIBLING_BYTES, "%.*s.", (int)folder_length(path), path);
}

/* Not every file system can, and the file is whole either way. */
static void sync_folder(const char *path) {
    char folder[SIBLING_BYTES];
    folder_of(path, folder);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* NFS answers stat() from its cache, but not open(). */
static bool is_unchanged(const Publisher *publisher) {
    int fd = open(publisher->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return publisher->seen < 0;
    struct stat then, now;
    bool same =
        fstat(publisher->seen, &then) == 0 && fstat(fd, &now) == 0 && then.st_ino == now.st_ino;
    close(fd);
    return same;
}

/* Creating a file is atomic on every node. A claim lasts for one check and a rename, so one that
 * stays for seconds is a dead writer's. */
static int take_claim(const char *claim) {
    struct stat last = {0}, now;
    for (int polls = 0;; polls++) {
        int fd = open(claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            close(fd);
            return SEGOPS_OK;
        }
        if (errno != EEXIST)
            return fail_writing(claim);
        if (lstat(claim, &now) == 0 && !is_same_file(&now, &last)) {
            last = now;
            polls = 0;
        }
        if (polls >= CLAIM_POLLS && unlink(claim) != 0 && errno != ENOENT)
            return fail_writing(claim);
        usleep(CLAIM_POLL_US);
    }
}

static int commit(const Publisher *publisher, const char *temporary, bool *is_overtaken) {
    char claim[SIBLING_BYTES];
    snprintf(claim, sizeof claim, "%s.claim", publisher->path);
    TRY(take_claim(claim));
    int error = SEGOPS_OK;
    *is_overtaken = !is_unchanged(publisher);
    if (!*is_overtaken && rename(temporary, publisher->path) != 0) {
        *is_overtaken = errno == ENOENT;
        error = *is_overtaken ? SEGOPS_OK : fail_writing(publisher->path);
    }
    unlink(claim);
    return error;
}

/* They are those of killed writers, or of living ones, which then count as overtaken. */
static void remove_temporaries(const char *path) {
    char folder[SIBLING_BYTES], prefix[SIBLING_BYTES];
    folder_of(path, folder);
    size_t length =
        (size_t)snprintf(prefix, sizeof prefix, "%s" TEMPORARY, path + folder_length(path));
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (strncmp(entry->d_name, prefix, length) == 0 &&
            strlen(entry->d_name) == length + strlen(UNIQUE))
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

int publish(const Publisher *publisher, const void *bytes, size_t length, bool *is_overtaken) {
    const char *path = publisher->path;
    char temporary[SIBLING_BYTES];
    *is_overtaken = false;
    snprintf(temporary, sizeof temporary, "%s" TEMPORARY UNIQUE, path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return fail_writing(path);
    struct stat old;
    if (stat(path, &old) == 0)
        inherit_access(fd, &old, old.st_mode & ACCESSPERMS);
    int cause = file_write_all(fd, bytes, length) && fsync(fd) == 0 ? 0 : errno;
    if (close(fd) != 0 && !cause)
        cause = errno;
    *is_overtaken = cause == ESTALE; /* another node has removed it */
    errno = cause;
    int error = !cause          ? commit(publisher, temporary, is_overtaken)
                : *is_overtaken ? SEGOPS_OK
                                : fail_writing(path);
    if (error || *is_overtaken) {
        unlink(temporary);
        return error;
    }
    remove_temporaries(path);
    sync_folder(path);
    return SEGOPS_OK;
}
