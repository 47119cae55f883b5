/* What only the text of a source tells: the names of parameters, default values and launches. */
#ifndef TUNER_INIT_SURVEY_H
#define TUNER_INIT_SURVEY_H

#include "tuner/init/tokens.h"

/* A parameter of a function or of a template. */
typedef struct {
    const char *name; /* or NULL */
    Tokens text;      /* without its default */
    Tokens type, usual;
    bool is_type;
} Parameter;

typedef struct {
    const Parameter *items;
    int count;
} Parameters;

typedef struct {
    const char *name, *scope; /* such as "scale" and "lib::" */
    Tokens head, body;        /* which follow each other, but for the brace */
    Parameters parameters, template_parameters;
    bool is_kernel, in_header;
} Function;

typedef struct {
    const Function *caller;
    const char *kernel;
    TokenList template_args, geometry, args;
    const char *const *at; /* its first token, in the caller's body */
    const char *text;
} Launch;

/* A macro, or a constant outside any function. */
typedef struct {
    const char *name;
    Tokens value; /* for a macro with parameters, it starts with them */
    int definitions;
    bool is_macro, has_parameters;
    bool is_given; /* by an option */
    bool is_knob;  /* the source itself defines it under #ifndef, as an integer */
} Constant;

typedef struct {
    Tokens all, code; /* with and without directives */
    const Function *functions;
    int function_count;
    const Launch *launches;
    int launch_count;
    StringMap constants;
    TokenList statements; /* outside functions */
} Survey;

/* Reads the source and its headers. */
Survey survey_source(Reading *reading, const Source *source);
bool parameters_mention(Parameters parameters, Tokens tokens);
/* Whether the tokens spell a built-in integer type that holds any size. */
bool is_size_type(Tokens type);

/* directives.c */
/* Fills the tokens, and adds the macros. Returns where in `code` the source's own tokens start. */
int survey_read_files(Reading *reading, const Source *source, Survey *survey);
Constant *survey_define(Reading *reading, Survey *survey, const char *name, Tokens value);

#endif
