#include "tuner/run/turn.h"

#include "base/file.h"
#include "base/hash.h"
#include "tuner/process/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* In a GPU's file, byte 0 is the turn. Each process that wants it holds one of the next bytes. */
enum { PLACES = 32 };
static const double POLL_SECONDS = 0.1;

/* These locks belong to the process, so its threads take turns first. CUPTI needs that too. */
static pthread_mutex_t process_turn = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static struct flock one_byte(off_t at) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = at, .l_len = 1};
}

/* False only if another process holds the byte. */
static bool try_lock(int file, off_t at) {
    struct flock lock = one_byte(at);
    return file < 0 || fcntl(file, F_SETLK, &lock) == 0 || (errno != EACCES && errno != EAGAIN);
}

static int wait_for_lock(const Settings *settings, int file, off_t at) {
    const segtune_options *given = &settings->given;
    for (double started = now_seconds(); !try_lock(file, at); sleep_seconds(POLL_SECONDS)) {
        segtune_progress progress = {
            .size = sizeof progress, .buckets = 1, .seconds = now_seconds() - started};
        if (given->progress && given->progress(given->user, &progress))
            return FAIL(SEGTUNE_STOPPED, "stopped while another process was tuning");
    }
    return SEGOPS_OK;
}

static int open_lock_file(Buffer *path) {
    int file = path->length && !path->failed && !file_make_parents(path->data)
                   ? open(path->data, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    buffer_free(path);
    return file;
}

static int open_files(const Settings *settings, int device, Turn *turn) {
    CUuuid uuid;
    char name[32];
    Buffer gpu_path = {0}, cache_path = {0};
    TRY(CU(DeviceGetUuid, &uuid, device));
    snprintf(name, sizeof name, "gpus/%016" PRIx64, hash_bytes(0, uuid.bytes, sizeof uuid.bytes));
    if (file_user_cache_path(name, &gpu_path))
        buffer_clear(&gpu_path);
    buffer_printf(&cache_path, "%s.tuning", settings->cache.data);
    turn->gpu_file = open_lock_file(&gpu_path);
    turn->cache_file = open_lock_file(&cache_path);
    return SEGOPS_OK;
}

int turn_take(const Settings *settings, const Context *context, uint64_t site, Turn *turn) {
    if (pthread_mutex_lock(&process_turn))
        return FAIL(SEGOPS_ERR_ARGUMENT, "a function that is being tuned cannot tune another");
    *turn = (Turn){.is_open = true, .gpu_file = -1, .cache_file = -1};
    TRY(driver_check(cu.CtxSynchronize(), "cuCtxSynchronize"));
    TRY(open_files(settings, context->device, turn));
    for (int place = 1; place <= PLACES && !try_lock(turn->gpu_file, place);)
        place++;
    TRY(wait_for_lock(settings, turn->cache_file,
                      (off_t)(hash_string(site, context->gpu->name) >> 33)));
    return wait_for_lock(settings, turn->gpu_file, 0);
}

unsigned turn_count_waiting(const void *own) {
    const Turn *turn = own;
    unsigned count = 0;
    for (int place = 1; place <= PLACES && turn->gpu_file >= 0; place++) {
        struct flock lock = one_byte(place);
        count += fcntl(turn->gpu_file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    }
    return count;
}

void turn_end(Turn *turn) {
    if (!turn->is_open)
        return;
    if (turn->gpu_file >= 0)
        close(turn->gpu_file);
    if (turn->cache_file >= 0)
        close(turn->cache_file);
    pthread_mutex_unlock(&process_turn);
}
