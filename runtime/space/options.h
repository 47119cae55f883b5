/* Compiler options from a space, an options file or the environment, each reduced to one form. */
#ifndef RUNTIME_SPACE_OPTIONS_H
#define RUNTIME_SPACE_OPTIONS_H

#include "runtime/expr/reading.h"
#include "runtime/space/source.h"

/* Folders are searched in this order. */
typedef enum {
    OPTION_FLAG, /* as Source.options has it */
    OPTION_PRE_INCLUDE,
    OPTION_QUOTE_FOLDER,
    OPTION_FOLDER,
    OPTION_PATH_FOLDER, /* from CPATH */
    OPTION_SYSTEM_FOLDER,
    OPTION_LAST_FOLDER
} OptionKind;

typedef struct {
    OptionKind kind;
    const char *text; /* the flag, or the path as it was written */
} Option;

/* Set the first fields, and leave the rest zero. */
typedef struct {
    Reading *reading;
    Place place;
    Compiler compiler;
    const char *folder; /* where options files are looked for first; NULL: they are not read */
    bool is_trusted;    /* the user typed them, so they may choose the programs that nvcc runs */

    Option *items;
    size_t count;
    /* Whether flags came from a file or the environment, and so are in no space's text. */
    bool has_outside_flags;
    bool has_file;
} Options;

/* Fails unless the text is one option, as an item of a space must be. */
void options_check_word(Reading *reading, Place place, const char *option);
/* Adds the words and, where there is a `folder`, what nvcc would take from the environment. */
void options_add(Options *options, const char *const *words, size_t count);
/* Gives the source the flags and pre-includes, and as flags the folders that are still listed. */
void options_apply(const Options *options, Source *source);

/* Whether options_add() covers a "NAME=value", so that nvcc must not read it again. */
bool options_cover_setting(const char *setting);

#endif
