/* What a build left behind: its commands, and the files that a cubin's line information names. */
#ifndef TUNER_CAPTURE_BUILDS_H
#define TUNER_CAPTURE_BUILDS_H

#include "tuner/capture/paths.h"

/* A file that may hold a kernel. */
typedef struct {
    const char *path;
    Texts options;    /* as a space takes them */
    bool has_command; /* the options are the build's own */
} BuiltFile;

typedef struct {
    BuiltFile *items;
    int count;
} BuiltFiles;

/* Splits as a shell does, but expands nothing. */
Texts command_words(Reading *reading, const char *command);
/* Adds the options that bear on device code, with paths made absolute from `folder`. The rest are
 * added only with `keeps_all`. */
void command_options(Reading *reading, Texts words, const char *folder, bool keeps_all,
                     Texts *options);
/* Adds the CUDA files of a compile_commands.json. Takes any text. */
int builds_parse(Reading *reading, const char *text, size_t length, const char *folder,
                 BuiltFiles *units);
/* The same for the folder's compile_commands.json or build.ninja. SEGOPS_ERR_NOT_FOUND if it has
 * neither. */
int builds_read(Reading *reading, const char *folder, BuiltFiles *units);

/* In lines.c. The files of a .debug_line section; relative ones are joined to `folder`. Takes any
 * bytes. */
Texts lines_files(Reading *reading, const char *section, size_t length, const char *folder);

#endif
