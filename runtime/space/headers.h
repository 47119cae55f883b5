/* Finds the headers that a source can read. The compiler is then given these and no folder of the
 * user's, so it cannot read one that the source's hash leaves out. */
#ifndef RUNTIME_SPACE_HEADERS_H
#define RUNTIME_SPACE_HEADERS_H

#include "runtime/space/ctokens.h"
#include "runtime/space/options.h"
#include "runtime/space/reader.h"

typedef struct {
    const MemoryFile *file;
    CTokens tokens;
    uint64_t digest; /* 0 until it is needed */
    bool is_hidden;
} ScannedFile;

/* Set the first fields, and leave the rest zero. */
typedef struct {
    OpReader *reader;
    Place place;
    ScannedSource *scanned;
    const char **folders; /* those of `include` and -I */
    size_t folder_count;

    ScannedFile **files; /* each once, in the order found; the source is the first */
    size_t file_count;
    Header *headers;
    StringMap files_by_path, headers_by_line;
    struct open_include *open; /* those that a plain search did not settle */
    size_t open_count;
    bool has_paste;

    uint64_t hidden_hash; /* of the files that only headers_find_hidden() found, or 0 */
    bool found_more;      /* whether that found anything, be it only a word */
} HeaderSearch;

/* Follows each plain #include beside its includer and in `folders`, and notes the words. */
void headers_find_plain(HeaderSearch *search, const MemoryFile *file);
/* Goes on with the options' pre-includes and folders, and with names that macros make. Takes the
 * folders that it searched off the options, which leaves those of the toolkit and the system. */
void headers_find_hidden(HeaderSearch *search, Options *options);
/* The headers of a toolkit, the system, Python or PyTorch count as part of the compiler. */
bool headers_are_installed(Reading *reading, const char *folder);

#endif
