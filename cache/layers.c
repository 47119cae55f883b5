/* Which cache files a process consults, and in what order. */
#include "cache/cache.h"

#include "base/file.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USER_CACHE "cache.lmdb"
#define SHIPPED_SUFFIX ".lmdb"

/* Beside the code: in a build folder or wheel, in an installed lib/, and in an installed bin/. */
static const char *const shipped_folders[] = {"pretuned", "segops/pretuned",
                                              "../lib/segops/pretuned"};

/* SEGOPS_CACHE from its first path on, or "". */
static const char *named_caches(void) {
    const char *list = secure_getenv("SEGOPS_CACHE");
    return list ? list + strspn(list, ":") : "";
}

static int is_cache_name(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, SHIPPED_SUFFIX) == 0;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void append_caches_in(const char *folder, Buffer *paths) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_cache_name, by_bytes);
    for (int i = 0; i < count; i++) {
        buffer_printf(paths, "%s%s%c", folder, entries[i]->d_name, 0);
        free(entries[i]);
    }
    free((void *)entries);
}

static int find_folder_beside_code(Buffer *folder) {
    TRY(file_own_folder(folder));
    size_t own_length = folder->length;
    for (size_t i = 0; i < COUNT_OF(shipped_folders); i++) {
        folder->length = own_length;
        buffer_printf(folder, "/%s/", shipped_folders[i]);
        TRY(buffer_check(folder));
        if (access(folder->data, R_OK) == 0)
            return SEGOPS_OK;
    }
    return FAIL(SEGOPS_ERR_NOT_FOUND, "no folder of shipped caches is beside the code");
}

int cache_shipped_folder(Buffer *folder) {
    const char *named = secure_getenv("SEGOPS_SHIPPED");
    if (!named)
        return find_folder_beside_code(folder);
    if (!*named)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "SEGOPS_SHIPPED turns the shipped caches off");
    buffer_printf(folder, "%s/", named);
    return buffer_check(folder);
}

int cache_shipped_paths(Buffer *paths) {
    Buffer folder = {0};
    if (cache_shipped_folder(&folder) == SEGOPS_OK)
        append_caches_in(folder.data, paths);
    paths->failed |= folder.failed;
    buffer_free(&folder);
    return buffer_check(paths);
}

int cache_layer_paths(Buffer *paths) {
    const char *list = named_caches();
    if (!*list && file_user_cache_path(USER_CACHE, paths) == SEGOPS_OK)
        buffer_append(paths, "", 1);
    while (*list) {
        size_t length = strcspn(list, ":");
        buffer_printf(paths, "%.*s%c", (int)length, list, 0);
        list += length + strspn(list + length, ":");
    }
    return cache_shipped_paths(paths);
}

int cache_default_path(Buffer *path) {
    const char *list = named_caches();
    if (*list) {
        buffer_append(path, list, strcspn(list, ":"));
        return buffer_check(path);
    }
    int error = file_user_cache_path(USER_CACHE, path);
    if (error == SEGOPS_ERR_NOT_FOUND)
        error_set("%s; name a cache with --cache or SEGOPS_CACHE", segops_last_error());
    return error;
}
