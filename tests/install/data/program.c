/* Both C and C++. Reads a shipped space, which needs the library and those that it depends on. */
#include <segops.h>

#include <stdio.h>

/* A name that the library also uses inside. */
int file_read(void) { return 0; }

int main(void) {
    segops_options options = SEGOPS_INIT(segops_options);
    segops *handle;
    segops_op *op;
    if (segops_open(&options, &handle) || segops_find(handle, "bincount", &op)) {
        puts(segops_last_error());
        return 1;
    }
    segops_close(handle);
    puts(segops_version());
    return file_read();
}
