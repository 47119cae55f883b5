/* What the readers of an op's keys share. Each fills its part of the Op, or fails. */
#ifndef RUNTIME_SPACE_READER_H
#define RUNTIME_SPACE_READER_H

#include "runtime/expr/parse.h"
#include "runtime/space/document.h"
#include "runtime/space/files.h"

typedef struct {
    Source source;
    StringMap words; /* its identifiers that might be macros of ours */
    bool is_for_one_op, needs_manifest;
} ScannedSource;

typedef struct {
    Reading *reading;
    Files *files;
    const Item *keys; /* the op's own, and those of the top level that it does not set */
    Op *op;
    Axis *axes;
    Param *params;
    Arg *args;
} OpReader;

/* What an expression may depend on. */
#define ANY_AXIS ((1U << MAX_AXES) - 1)
#define USES_NOTHING ((Uses){0})
#define USES_SHAPE ((Uses){.axes = ANY_AXIS, .gpu = true})
#define USES_CONFIG ((Uses){.params = UINT64_MAX, .axes = ANY_AXIS, .gpu = true})

/* reader.c. `what` names the item in messages. */

const char *read_name(Reading *reading, const Item *item, const char *noun);
/* Adds the name to the op's scope. */
Scope *declare(OpReader *reader, const Item *key, const char *noun);
/* The same for a name that no expression uses, so that it may be a keyword such as `in`. */
Scope *declare_arg(OpReader *reader, const Item *key, const char *noun);
/* NULL if the item is. */
const Expr *read_expr(OpReader *reader, const Item *item, const char *what, unsigned kinds,
                      Uses allowed);
/* read_expr() of a key's value. */
const Expr *read_field(OpReader *reader, const Item *map, const char *key, unsigned kinds,
                       Uses allowed);
/* Fails if the expression is a constant below `least`. Returns it. */
const Expr *at_least(OpReader *reader, const Expr *expr, const char *what, int64_t least);
int64_t read_integer(OpReader *reader, const Item *map, const char *key, int64_t least,
                     int64_t most, int64_t absent);
/* One or more distinct values of one kind. */
Values read_values(Reading *reading, const Item *item, const char *name, int limit);
/* The position of `value` among those that `name` declares. */
int find_value(Reading *reading, Place place, Value value, const char *name, const Value *values,
               int count);
/* A path in a space, resolved against its folder. */
const char *read_path(OpReader *reader, const Item *item, const char *what);

/* Axes and parameters are declared before `let` is read, and finished after. */
void declare_axes(OpReader *reader);
void finish_axes(OpReader *reader);
void read_requirements(OpReader *reader);
void declare_params(OpReader *reader);
void finish_params(OpReader *reader);
/* After the launch is read, moves a T1 file's default to the nearest legal configuration. */
void repair_default(OpReader *reader);

void read_args(OpReader *reader);
/* A position in Op.args, or -1. */
int arg_position(const Op *op, const char *name);
/* The same for an item that must name one. */
int read_arg_name(OpReader *reader, const Item *item, const char *what);
/* An array whose type, under `key`, is one of CUDA's vectors, as one of that vector's elements.
 * Any other as it is. */
const Item *expand_vector_type(OpReader *reader, const Item *array, const char *key);
/* The file that `item` names, with the op's compiler settings. Calls need nvcc. */
const ScannedSource *read_source(OpReader *reader, const Item *item, bool has_calls);
bool may_be_macro(const OpReader *reader, const char *word);
/* Notes the identifiers in `text` that might be macros. */
void note_word(OpReader *reader, const char *word, size_t length, StringMap *words);
void note_words(OpReader *reader, const char *text, StringMap *words);
/* The compute capabilities that a header's name may be made from. */
enum { OLDEST_CC = 50, NEWEST_CC = 199 };
/* The texts that such an identifier can stand for. None if it is no macro of the op. A size stands
 * for the numbers up to 128 and the powers of two. */
const char *const *macro_values(OpReader *reader, Place place, const char *word, size_t *count);
/* Sets the macros of a program whose steps are read, and returns their hash. */
uint64_t find_macros(OpReader *reader, const ScannedSource *source, uint64_t free_params,
                     Program *program);
/* The node, with the last default's values where it uses other parameters than `free_params`. */
const Node *fix_params(OpReader *reader, const Node *node, uint64_t free_params);

/* template.c */
/* `is_value` may be NULL; braces that it refuses stay text. */
Template read_template(OpReader *reader, Snippet snippet, const char *what, Uses allowed,
                       bool (*is_value)(const OpReader *, const char *open, const char *close));
/* A C++ name with template arguments. */
Template read_cpp_name(OpReader *reader, const Item *item, const char *what, Uses allowed);
uint64_t template_hash(uint64_t hash, Template text);

/* variable_options.c */
/* The items of `options` that are the same for every configuration. */
const Item *list_fixed_options(OpReader *reader);
/* Sets the others in the program, and returns their hash. */
uint64_t read_variable_options(OpReader *reader, uint64_t free_params, Program *program);

/* steps.c */
/* Whether a list of steps, which may be NULL, has a call. */
bool steps_have_call(Reading *reading, const Item *steps);
/* Sets the op's launch and fingerprint. */
void read_launch(OpReader *reader, const ScannedSource *source);
typedef enum { FOR_LAUNCH, FOR_COMPARE, FOR_REFERENCE, FOR_SETUP } Purpose;
Program read_program(OpReader *reader, const ScannedSource *source, const Item *item,
                     Purpose purpose);
bool program_names_arg(const Program *program, int arg);
uint64_t op_fingerprint(const Op *op, uint64_t macros_hash);

/* Reads the rest of an op that has the key `code`. */
void read_function(OpReader *reader);

/* Whether the steps of the reference, `compare` or a setup have a call. */
bool checks_have_call(const OpReader *reader);
/* Returns the reference's source, which is `own` unless it names another. */
const ScannedSource *read_reference(OpReader *reader, const ScannedSource *own);
void read_data(OpReader *reader, const ScannedSource *setup_source);

#endif
