/* Whole files and private folders. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"

/* Appends the file to `contents`. SEGOPS_ERR_NOT_FOUND if it is missing; SEGOPS_ERR_IO if it is
 * unreadable or has more than `limit` bytes. */
int file_read(const char *path, size_t limit, Buffer *contents);
/* Writes all bytes, through interruptions. Returns false and leaves errno on failure. */
bool file_write_all(int fd, const void *bytes, size_t length);
/* Replaces the file atomically with one that only its owner can read. */
int file_replace(const char *path, const void *bytes, size_t length);
/* Makes the missing folders above `path`, for their owner alone. */
int file_make_parents(const char *path);
/* Appends $XDG_CACHE_HOME/segops/NAME, else ~/.cache/segops/NAME. SEGOPS_ERR_NOT_FOUND where
 * neither is set: caches hold code, so a shared temporary folder is never used. */
int file_user_cache_path(const char *name, Buffer *path);
/* Appends the folder of the executable or shared library that holds this code. */
int file_own_folder(Buffer *folder);
/* Makes a private folder under TMPDIR. `path` starts empty, and stays so on a failure. */
int file_make_temporary_folder(Buffer *path);
/* With all that is in it. */
void file_remove_folder(const char *path);

#endif
