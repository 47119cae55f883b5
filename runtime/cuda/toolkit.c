#include "runtime/cuda/toolkit.h"

#include "base/file.h"

#include <ctype.h>
#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUILT_MAJOR = CUDA_VERSION / 1000, OTHER_MAJOR = BUILT_MAJOR == 12 ? 13 : 12 };

static const char *const root_variables[] = {"CUDA_HOME", "CUDA_PATH"};
static const char *const usual_roots[] = {"/usr/local/cuda", "/opt/cuda"};

static atomic_int major_limit;

void toolkit_limit_major(int major) { atomic_store(&major_limit, major); }

bool toolkit_allows_major(int major) {
    int limit = atomic_load(&major_limit);
    return limit == 0 || major <= limit;
}

/* NULL where the variable is unset or empty. */
static const char *setting(const char *variable) {
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

static void *open_file(const char *path) { return dlopen(path, RTLD_NOW | RTLD_LOCAL); }

static void *open_in(const char *root, const char *folder, const char *file) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s/%s", root, folder, file);
    return length < (int)sizeof path ? open_file(path) : NULL;
}

static void *open_in_toolkit(const char *root, const char *file) {
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    void *library = NULL;
    for (size_t i = 0; root && !library && i < COUNT_OF(folders); i++)
        library = open_in(root, folders[i], file);
    return library;
}

/* NVIDIA's wheels are siblings of the segops package, in one of two layouts. */
static void *open_in_wheels(const char *name, int major, const char *file) {
    char by_major[64], by_name[64];
    snprintf(by_major, sizeof by_major, "../nvidia/cu%d/lib", major);
    snprintf(by_name, sizeof by_name, "../nvidia/cuda_%s/lib", name);
    Buffer folder = {0};
    void *library = NULL;
    if (file_own_folder(&folder) == SEGOPS_OK && strcmp(basename(folder.data), "segops") == 0) {
        library = open_in(folder.data, by_major, file);
        if (!library)
            library = open_in(folder.data, by_name, file);
    }
    buffer_free(&folder);
    return library;
}

static void *open_major(const char *name, int major) {
    if (!toolkit_allows_major(major))
        return NULL;
    char file[64], versioned_root[64];
    snprintf(file, sizeof file, "lib%s.so.%d", name, major);
    snprintf(versioned_root, sizeof versioned_root, "/usr/local/cuda-%d", major);
    void *library = open_file(file);
    for (size_t i = 0; !library && i < COUNT_OF(root_variables); i++)
        library = open_in_toolkit(setting(root_variables[i]), file);
    for (size_t i = 0; !library && i < COUNT_OF(usual_roots); i++)
        library = open_in_toolkit(usual_roots[i], file);
    if (!library)
        library = open_in_toolkit(versioned_root, file);
    return library ? library : open_in_wheels(name, major, file);
}

void *toolkit_open(const char *name) {
    char variable[32];
    snprintf(variable, sizeof variable, "SEGOPS_%s", name);
    for (char *c = variable; *c; c++)
        if (islower((unsigned char)*c))
            *c = (char)(*c - 'a' + 'A'); /* toupper() depends on the locale */
    const char *title = variable + strlen("SEGOPS_"), *chosen = setting(variable);
    void *library = chosen ? open_file(chosen) : open_major(name, BUILT_MAJOR);
    if (!library && !chosen)
        library = open_major(name, OTHER_MAJOR);
    if (!library && chosen)
        error_set("%s cannot be loaded from the file that %s names: %s", title, variable,
                  dlerror());
    else if (!library)
        error_set("%s was not found: install %s, then set CUDA_HOME to its folder or %s to the "
                  "path of lib%s.so",
                  title,
                  toolkit_allows_major(13) ? "CUDA 12 or 13"
                                           : "CUDA 12 (this driver is too old for 13)",
                  variable, name);
    return library;
}

static bool find_program(const char *folder, size_t length, const char *name, Buffer *path) {
    char file[PATH_MAX];
    if (snprintf(file, sizeof file, "%.*s/%s", (int)length, folder, name) >= (int)sizeof file ||
        access(file, X_OK) != 0)
        return false;
    buffer_printf(path, "%s", file);
    return true;
}

static bool find_in_toolkit(const char *root, Buffer *path) {
    return root && find_program(root, strlen(root), "bin/nvcc", path);
}

static bool find_on_path(const char *name, Buffer *path) {
    for (const char *at = setting("PATH"); at && *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        if (length && find_program(at, length, name, path))
            return true;
        at += length;
    }
    return false;
}

static int find_chosen_nvcc(const char *chosen, Buffer *path) {
    if (strchr(chosen, '/') && access(chosen, X_OK) == 0)
        buffer_printf(path, "%s", chosen);
    else if (!find_on_path(chosen, path))
        return FAIL(SEGOPS_ERR_NO_COMPILER, "NVCC names %s, which is not a program", chosen);
    return buffer_check(path);
}

int toolkit_find_nvcc(Buffer *path) {
    const char *chosen = setting("NVCC");
    if (chosen)
        return find_chosen_nvcc(chosen, path);
    bool found = false;
    for (size_t i = 0; !found && i < COUNT_OF(root_variables); i++)
        found = find_in_toolkit(setting(root_variables[i]), path);
    found = found || find_on_path("nvcc", path);
    for (size_t i = 0; !found && i < COUNT_OF(usual_roots); i++)
        found = find_in_toolkit(usual_roots[i], path);
    if (!found)
        return FAIL(SEGOPS_ERR_NO_COMPILER,
                    "nvcc was not found: install the CUDA Toolkit, then set CUDA_HOME to its "
                    "folder or NVCC to the path of nvcc");
    return buffer_check(path);
}
