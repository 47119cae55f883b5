#include "tuner/process/printed.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int printed_open(Printed *printed) {
    if (printed->fd > 0)
        return SEGOPS_OK;
    int fd = memfd_create("segtune-printed", MFD_CLOEXEC);
    printed->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int error = printed->fd < 0 ? FAIL(SEGOPS_ERR_IO, "cannot start a worker: %s", strerror(errno))
                                : SEGOPS_OK;
    if (fd >= 0)
        close(fd);
    return error;
}

/* The worker's descriptor shares this one's position. */
void printed_collect(Printed *printed) {
    off_t written = printed->fd > 0 ? lseek(printed->fd, 0, SEEK_CUR) : 0;
    if (written <= 0)
        return;
    char *end = printed->text + strlen(printed->text);
    ssize_t taken = pread(printed->fd, end, PRINTED_KEPT_BYTES - (size_t)(end - printed->text), 0);
    for (ssize_t i = 0; i < taken; i++)
        if ((end[i] < ' ' || end[i] > '~') && end[i] != '\n' && end[i] != '\t')
            end[i] = '?';
    printed->bytes += (size_t)written;
    if (ftruncate(printed->fd, 0) == 0)
        lseek(printed->fd, 0, SEEK_SET);
}

void printed_close(Printed *printed) {
    if (printed->fd > 0)
        close(printed->fd);
}
