/* Any file, as a list of calls and as an archive of binaries, is read or refused by name. */
#include "cache/archive.h"
#include "tuner/bake/call_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_refusal(int error, const char *path) {
    if (error && error != SEGOPS_ERR_MEMORY && !strstr(segops_last_error(), path))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static SpaceList spaces;
    char path[32];
    int file = memfd_create("input", 0), version;
    if (write(file, data, size) != (ssize_t)size ||
        (!spaces.count && spaces_add_all_shipped(&spaces)))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    CallList list = {0};
    check_refusal(call_list_read(path, &spaces, &list), path);
    call_list_free(&list);

    Buffer binary = {0};
    check_refusal(archive_read(path, 7, &binary, &version), path);
    buffer_free(&binary);
    close(file);
    return 0;
}
