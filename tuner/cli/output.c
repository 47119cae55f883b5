#include "tuner/cli/output.h"

#include "tuner/store/trial_log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool are_one_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

int output_write(const char *path, const char *cache_path, const Buffer *text) {
    if (!path || strcmp(path, "-") == 0) {
        fwrite(buffer_text(text), 1, text->length, stdout); /* main() checks the stream */
        return SEGOPS_OK;
    }
    Buffer log_path = {0};
    int error = trial_log_path(cache_path, &log_path);
    bool is_source = are_one_file(path, cache_path) || are_one_file(path, buffer_text(&log_path));
    buffer_free(&log_path);
    TRY(error);
    if (is_source)
        return FAIL(SEGOPS_ERR_ARGUMENT, "-o %s would overwrite the cache or its trial log", path);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(buffer_text(text), 1, text->length, file) == text->length;
    if (file && fclose(file) == 0 && written)
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}
