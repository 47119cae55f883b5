/* What is known of a saved launch on its way to a space. Functions that return nothing fail through
 * the Reading. */
#ifndef TUNER_CAPTURE_DRAFT_H
#define TUNER_CAPTURE_DRAFT_H

#include "tuner/capture/builds.h"
#include "tuner/capture/capture.h"
#include "tuner/inject/saved.h"

enum { MOST_SOURCES = 4 };

/* A file that compiles to the kernel. */
typedef struct {
    BuiltFile unit;
    Compiler compiler;
    bool is_same_code; /* as the program ran */
    bool has_types;
    ParamType types[CUBIN_MAX_PARAMS];
    Texts param_names;               /* none where they cannot be told */
    const char *macro, *macro_value; /* a number that can be set from outside, or NULL */
} FoundSource;

/* Part of a region, or a variable. */
typedef struct {
    const char *name;
    int region;
    int64_t start, bytes;
    segops_type type; /* u8 unless it is typed */
    bool is_typed, is_const;
    /* What replaying shows. */
    ArgRole role;       /* ARG_SCRATCH for a variable that the launch does without */
    int64_t kept_bytes; /* up to the last that is written, for an `out` array */
    bool is_spoiled; /* it is written in part, and starts from a file in which that part is wrong */
    bool is_inferred; /* its type, from how it differs between runs */
    bool has_nan;
} SavedArray;

typedef struct {
    SavedArray arrays[MAX_REGIONS + MAX_POINTERS];
    int count;
    int array_of[MAX_POINTERS]; /* each of the launch's pointers */
} Layout;

typedef struct {
    Reading reading;
    const char *folder; /* absolute */
    const SourceHints *hints;
    SavedLaunch *launch;
    const char *name, *own_name; /* "lib::add<float>" and "add" */
    Mapped cubin, before[MAX_REGIONS], after[MAX_REGIONS];
    KernelInfo kernel;                 /* as the program ran it */
    FoundSource sources[MOST_SOURCES]; /* the likeliest first */
    int source_count;
    Texts names; /* of each parameter in the space, and then all others that are taken */
    Layout layout;
} Draft;

static inline const char *array_before(const Draft *draft, const SavedArray *array) {
    return draft->before[array->region].bytes + array->start;
}
static inline const char *array_after(const Draft *draft, const SavedArray *array) {
    bool is_changed = draft->launch->regions[array->region].is_changed;
    return (is_changed ? draft->after : draft->before)[array->region].bytes + array->start;
}

static inline bool array_has_file(const SavedArray *array, bool after) {
    return after ? role_is_output(array->role)
                 : array->role != ARG_OUT && array->role != ARG_SCRATCH;
}

/* sources.c */
void sources_find(Draft *draft);

/* declaration.c: whether the source declares the kernel. Sets the names of its parameters and a
 * macro. */
bool declaration_find(Draft *draft, const Source *source, FoundSource *found);

/* layout.c */
void layout_name_params(Draft *draft);
/* Whether a region is the same whole and split at its pointers. */
bool region_is_one_array(const SavedLaunch *launch, int region);
enum { NO_REGION = -1, ALL_REGIONS = -2 };
/* Splits each region at its pointers, except `whole`. */
void layout_make(Draft *draft, int whole);

/* replay.c: runs the program's own kernel on the layout, and fills in what that shows.
 * SEGOPS_ERR_DATA if it does not give the program's results. */
int replay_layout(Draft *draft);
SavedPath array_path(const Draft *draft, const SavedArray *array, bool after);

/* text.c */
/* The keys `source`, `compiler` and `options`. */
void text_of_compiling(Reading *reading, const FoundSource *source, Buffer *text);
const char *text_quoted(Reading *reading, const char *text);
/* The trial form has absolute paths, and leaves the compiler alone. */
const char *text_of_space(Draft *draft, const FoundSource *source, bool is_trial);

#endif
