/* What can be told about a CUDA file's kernels from its tokens, without compiling it. */
#ifndef TUNER_INIT_SURVEY_H
#define TUNER_INIT_SURVEY_H

#include "runtime/expr/reading.h"

typedef struct {
    const char *const *items;
    int count;
} Tokens;

typedef struct {
    const char *name;
    int type;              /* a segops_type, or -1 */
    const char *type_name; /* where `type` is -1: a template parameter, a macro or a struct */
    int lanes;             /* 4 for float4 */
    bool pointer, written;
} KernelParameter;

/* A macro or template parameter that a space can set. */
typedef struct {
    const char *name;
    bool is_type, is_switch;
    int64_t usual; /* the source's own value, or -1 */
} Knob;

typedef struct {
    const char *name, *qualified_name;
    const KernelParameter *parameters;
    int parameter_count;
    const Knob *template_knobs;
    int template_count;
    Tokens body;
} Kernel;

typedef struct {
    Tokens tokens;
    const Kernel *kernels;
    int kernel_count;
    const Knob *macros;
    int macro_count;
    bool bare_macros, needs_nvcc;
    const char *fixed_macro; /* one that looks like a knob but cannot be set from outside */
} Survey;

Survey survey_source(Reading *reading, const char *text);

/* "" outside the range. */
static inline const char *token_at(Tokens tokens, int i) {
    return i >= 0 && i < tokens.count ? tokens.items[i] : "";
}
/* Whether the tokens of `phrase`, which spaces divide, start at `i`. */
bool tokens_match(Tokens tokens, int i, const char *phrase);
/* The position of the first such run, or -1. */
int tokens_find(Tokens tokens, const char *phrase);
/* Whether the name holds one of the parts, in any case. The list ends with NULL. */
bool name_has(const char *name, const char *const *parts);

/* Fills the macros, in macros.c. */
void survey_macros(Reading *reading, Survey *survey);

#endif
