#include "runtime/serve/recording.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/types.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_CAP_MIB = 1024, DISK_BLOCK = 4096 };

typedef struct {
    const Recordings *recordings;
    const Plan *plan;
    const void *const *args;
    char folder[PATH_MAX / 2 + 32];
    int64_t bytes; /* on the disk */
    Buffer copies[MAX_ARGS];
} Recording;

static int fail_io(const char *path) {
    return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

int recordings_open(const char *workload, const char *cap_mib, Recordings *recordings) {
    int64_t mib = DEFAULT_CAP_MIB;
    if (cap_mib && *cap_mib && (!text_to_int(cap_mib, &mib) || mib < 1 || mib > INT32_MAX))
        return FAIL(SEGOPS_ERR_ARGUMENT, "SEGOPS_RECORD_MIB=%s is no whole number above 0",
                    cap_mib);
    recordings->cap = mib << 20;
    char real[PATH_MAX], *path = recordings->path;
    struct stat status;
    if (!realpath(workload, real) || stat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is no regular file", workload);
    if (snprintf(path, sizeof recordings->path, "%s.data", real) >= (int)sizeof recordings->path)
        return FAIL(SEGOPS_ERR_IO, "the path %s is too long", real);
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return fail_io(path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 077)
        return FAIL(SEGOPS_ERR_IO, "%s must be a folder of your own, with the mode 700", path);
    return SEGOPS_OK;
}

void recording_file(const char *folder, const Plan *plan, int arg, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s.%s", folder, plan->op->args[arg].name,
             type_info[plan->args[arg].type].name);
}

static bool is_kept(const Recording *recording, int i) {
    const PlannedArg *arg = &recording->plan->args[i];
    return recording_holds(arg) && (recording->args[i] || !arg->bytes);
}

/* A call gets another folder once its space has other arguments. */
static void name_folder(Recording *recording, const char *call) {
    const Plan *plan = recording->plan;
    uint64_t hash = hash_string(0, call);
    recording->bytes = DISK_BLOCK;
    for (int i = 0; i < plan->op->call_arg_count; i++) {
        const PlannedArg *arg = &plan->args[i];
        if (!recording_holds(arg))
            continue;
        hash = hash_word(hash_string(hash, plan->op->args[i].name), arg->type);
        hash = hash_word(hash, (uint64_t)arg->bytes);
        if (is_kept(recording, i))
            recording->bytes += (arg->bytes + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
    }
    snprintf(recording->folder, sizeof recording->folder, "%s/%016" PRIx64,
             recording->recordings->path, hash);
}

static int copy_to_host(Recording *recording, CUstream stream) {
    for (int i = 0; i < recording->plan->op->call_arg_count; i++) {
        const PlannedArg *arg = &recording->plan->args[i];
        if (!is_kept(recording, i) || !arg->bytes)
            continue;
        char *copy = buffer_extend(&recording->copies[i], (size_t)arg->bytes);
        TRY(buffer_check(&recording->copies[i]));
        if (arg->role == ARG_SCALAR) {
            memcpy(copy, recording->args[i], (size_t)arg->bytes);
            continue;
        }
        TRY(driver_read(copy, (uintptr_t)recording->args[i], (size_t)arg->bytes, stream));
    }
    return SEGOPS_OK;
}

static int write_files(const Recording *recording, const char *folder) {
    if (mkdir(folder, 0700) != 0)
        return fail_io(folder);
    for (int i = 0; i < recording->plan->op->call_arg_count; i++) {
        char path[PATH_MAX];
        recording_file(folder, recording->plan, i, path);
        if (is_kept(recording, i))
            TRY(file_replace(path, recording->copies[i].data, recording->copies[i].length));
    }
    return rename(folder, recording->folder) == 0 ? SEGOPS_OK : fail_io(recording->folder);
}

/* `usage` is a file with the bytes in use, as a number. Its lock guards the whole folder. */
static int find_room(const Recording *recording, int usage, int64_t *used) {
    char text[32] = "";
    const Recordings *all = recording->recordings;
    if (pread(usage, text, sizeof text - 1, 0) < 0)
        return fail_io(all->path);
    *used = strtoll(text, NULL, 10);
    if (*used < 0 || *used > all->cap - recording->bytes)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "%s would pass its cap of %" PRId64 " MiB (see SEGOPS_RECORD_MIB)", all->path,
                    all->cap >> 20);
    return SEGOPS_OK;
}

static bool exists(const Recording *recording) { return access(recording->folder, F_OK) == 0; }

/* The folder appears whole. What a killed process has left is removed by the next. */
static int store(const Recording *recording, int usage, int64_t used) {
    char unfinished[sizeof recording->folder];
    snprintf(unfinished, sizeof unfinished, "%s/unfinished", recording->recordings->path);
    file_remove_folder(unfinished);
    if (dprintf(usage, "%" PRId64 "\n", used + recording->bytes) < 0)
        return fail_io(recording->recordings->path);
    int error = write_files(recording, unfinished);
    file_remove_folder(unfinished);
    return error;
}

/* Checks that the recording fits, and with `stores` writes it. */
static int under_lock(const Recording *recording, int usage, bool stores) {
    while (flock(usage, LOCK_EX) != 0)
        if (errno != EINTR)
            return fail_io(recording->recordings->path);
    int64_t used = 0;
    bool is_new = !exists(recording);
    int error = is_new ? find_room(recording, usage, &used) : SEGOPS_OK;
    if (!error && is_new && stores)
        error = store(recording, usage, used);
    flock(usage, LOCK_UN); /* a forked child may have the descriptor too */
    return error;
}

/* The lock is not held while the stream runs, since that may wait for another process's work. */
static int copy_and_store(Recording *recording, int usage, CUstream stream) {
    TRY(under_lock(recording, usage, false));
    if (exists(recording))
        return SEGOPS_OK;
    CUstreamCaptureMode mode = capture_relax();
    int error = copy_to_host(recording, stream);
    capture_restore(mode);
    return error ? error : under_lock(recording, usage, true);
}

int recording_keep(const Recordings *recordings, const char *call, const Plan *plan,
                   const void *const *args, CUstream stream, Buffer *folder) {
    if (plan->list.arg >= 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "it has a list");
    Recording recording = {.recordings = recordings, .plan = plan, .args = args};
    name_folder(&recording, call);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bytes", recordings->path);
    int usage = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (usage < 0)
        return fail_io(path);
    int error = copy_and_store(&recording, usage, stream);
    close(usage);
    for (int i = 0; i < MAX_ARGS; i++)
        buffer_free(&recording.copies[i]);
    TRY(error);
    buffer_printf(folder, "%s",
                  recording.folder + (strrchr(recordings->path, '/') + 1 - recordings->path));
    return buffer_check(folder);
}
