#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail_io(const char *action, const char *path) {
    int code = errno == ENOENT ? SEGOPS_ERR_NOT_FOUND : SEGOPS_ERR_IO;
    return FAIL(code, "cannot %s %s: %s", action, path, strerror(errno));
}

static int read_to_end(int fd, const char *path, size_t limit, Buffer *contents) {
    char chunk[16 << 10];
    for (size_t total = 0;;) {
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got == 0)
            break;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_io("read", path);
        total += (size_t)got;
        if (total > limit)
            return FAIL(SEGOPS_ERR_IO, "%s is over the limit of %zu bytes", path, limit);
        buffer_append(contents, chunk, (size_t)got);
    }
    buffer_extend(contents, 0);
    return buffer_check(contents);
}

int file_read(const char *path, size_t limit, Buffer *contents) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_io("read", path);
    int error = read_to_end(fd, path, limit, contents);
    close(fd);
    return error;
}

bool file_write_all(int fd, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t wrote = write(fd, (const char *)bytes + done, length - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

int file_replace(const char *path, const void *bytes, size_t length) {
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= (int)sizeof temporary)
        return FAIL(SEGOPS_ERR_IO, "the path %s is too long", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return fail_io("write", path);
    bool written = file_write_all(fd, bytes, length);
    if (close(fd) == 0 && written && rename(temporary, path) == 0)
        return SEGOPS_OK;
    int error = fail_io("write", path);
    unlink(temporary);
    return error;
}

int file_make_parents(const char *path) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder)
        return FAIL(SEGOPS_ERR_IO, "the path %s is too long", path);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, 0700) != 0 && errno != EEXIST)
            return FAIL(SEGOPS_ERR_IO, "cannot make the folder %s: %s", folder, strerror(errno));
        *slash = '/';
    }
    return SEGOPS_OK;
}

int file_user_cache_path(const char *name, Buffer *path) {
    const char *cache_home = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (cache_home && cache_home[0] == '/')
        buffer_printf(path, "%s/segops/%s", cache_home, name);
    else if (home && home[0] == '/')
        buffer_printf(path, "%s/.cache/segops/%s", home, name);
    else
        return FAIL(SEGOPS_ERR_NOT_FOUND, "neither XDG_CACHE_HOME nor HOME names a folder");
    return buffer_check(path);
}

int file_own_folder(Buffer *folder) {
    static const char anchor = 0;
    Dl_info info;
    struct link_map *module = NULL;
    bool in_library =
        dladdr1(&anchor, &info, (void **)&module, RTLD_DL_LINKMAP) && module && module->l_name[0];
    const char *self = in_library ? module->l_name : "/proc/self/exe";
    char resolved[PATH_MAX];
    if (!realpath(self, resolved))
        return fail_io("locate", self);
    buffer_append(folder, resolved, (size_t)(strrchr(resolved, '/') - resolved));
    return buffer_check(folder);
}

int file_make_temporary_folder(Buffer *path) {
    const char *root = secure_getenv("TMPDIR");
    buffer_printf(path, "%s/segtune-XXXXXX", root && *root ? root : "/tmp");
    int error = buffer_check(path);
    if (!error && !mkdtemp(path->data))
        error = FAIL(SEGOPS_ERR_IO, "cannot make %s: %s", path->data, strerror(errno));
    if (error)
        buffer_clear(path);
    return error;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void file_remove_folder(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }
