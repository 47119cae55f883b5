#include "tuner/store/trial_log_join.h"

#include "base/file.h"
#include "cache/publish.h"
#include "tuner/store/trial_log.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>

typedef struct {
    Buffer path;  /* of the log at hand */
    json_t *seen; /* a set of lines */
    Buffer added;
    size_t added_count;
} Join;

static int name_log(Join *join, const char *cache) {
    buffer_clear(&join->path);
    return trial_log_path(cache, &join->path);
}

static int note_line(Join *join, const char *line, bool adding) {
    if (json_object_get(join->seen, line))
        return SEGOPS_OK;
    if (adding) {
        buffer_printf(&join->added, "%s\n", line);
        join->added_count++;
    }
    return json_object_set_new_nocheck(join->seen, line, json_true()) ? FAIL_MEMORY() : SEGOPS_OK;
}

/* Leaves out what a crash leaves behind: runs of NULs, and lines that were cut short. */
static int note_lines(Join *join, Buffer *log, bool adding) {
    for (size_t at = 0; at < log->length; at++) {
        char *line = log->data + at;
        size_t length = strcspn(line, "\r\n");
        line[length] = '\0';
        at += length;
        if (length && line[0] == '{' && line[length - 1] == '}')
            TRY(note_line(join, line, adding));
    }
    return SEGOPS_OK;
}

static int note_log(Join *join, const char *cache, bool adding) {
    TRY(name_log(join, cache));
    Buffer log = {0};
    int error = file_read(join->path.data, SIZE_MAX, &log);
    if (!error && !adding && log.length && log.data[log.length - 1] != '\n')
        buffer_append(&join->added, "\n", 1);
    if (!error)
        error = note_lines(join, &log, adding);
    buffer_free(&log);
    return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
}

static int append_added(Join *join, const char *target) {
    TRY(name_log(join, target));
    TRY(buffer_check(&join->added));
    int fd = trial_log_lock(join->path.data, O_APPEND | O_CREAT);
    bool written = fd >= 0 && file_write_all(fd, join->added.data, join->added.length);
    if (fd >= 0 && trial_log_unlock(fd) && written)
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", join->path.data, strerror(errno));
}

int trial_log_join(char *const *sources, size_t source_count, const char *target, size_t *added) {
    Publisher lock; /* two merges at once must not both add a line */
    TRY(publish_begin(target, &lock));
    Join join = {.seen = json_object()};
    int error = note_log(&join, target, false);
    for (size_t i = 0; !error && i < source_count; i++)
        error = note_log(&join, sources[i], true);
    if (!error && join.added_count)
        error = append_added(&join, target);
    publish_end(&lock);
    *added = join.added_count;
    json_decref(join.seen);
    buffer_free(&join.added);
    buffer_free(&join.path);
    return error;
}
