#include "tuner/capture/paths.h"

#include "runtime/compile/demangle.h"
#include "runtime/expr/lex.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void texts_add(Reading *reading, Texts *texts, const char *text) {
    APPEND(reading, const char *, texts->items, texts->count, text);
}

bool texts_have(Texts texts, const char *text) {
    for (int i = 0; i < texts.count; i++)
        if (strcmp(texts.items[i], text) == 0)
            return true;
    return false;
}

bool text_ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

Texts paths_in(Reading *reading, const char *folder, const char *pattern) {
    Texts paths = {0};
    struct dirent **entries = NULL;
    for (int i = 0, count = scandir(folder, &entries, NULL, alphasort); i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
            texts_add(reading, &paths,
                      reading_format(reading, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return paths;
}

const char *name_of_kernel(Reading *reading, const char *symbol) {
    char *name = kernel_full_name(symbol);
    buffer_printf(&reading->scratch, "%s", name ? name : symbol);
    free(name);
    return reading_take_scratch(reading);
}

const char *name_without_scope(Reading *reading, const char *name) {
    const char *own = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        own = !depth && *at == ':' ? at + 1 : own;
    }
    size_t length = word_length(own);
    return length ? reading_copy(reading, own, length) : "kernel";
}

int file_map(const char *path, Mapped *file) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = fd < 0 || fstat(fd, &status) != 0
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    int code = errno;
    if (fd >= 0)
        close(fd);
    if (bytes == MAP_FAILED)
        return FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path,
                    code == EINVAL ? "it is empty" : strerror(code));
    *file = (Mapped){bytes, (size_t)status.st_size};
    return SEGOPS_OK;
}

void file_unmap(Mapped *file) {
    if (file->bytes)
        munmap((void *)file->bytes, file->length);
    *file = (Mapped){0};
}
