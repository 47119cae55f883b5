/* A space as read from its file (docs/spaces.md). It never changes, so threads may share it.
 * An Expr pointer is NULL where its key is absent, unless a comment gives a default. */
#ifndef RUNTIME_SPACE_SPACE_H
#define RUNTIME_SPACE_SPACE_H

#include "runtime/expr/expr.h"
#include "runtime/space/source.h"

enum {
    MAX_OPS = 64,
    MAX_ARGS = 48, /* arguments and scratch together */
    MAX_STEPS = 32,
    MAX_KERNEL_ARGS = 32,
    MAX_STRUCT_FIELDS = 224, /* in all the structs and vectors of a step */
    MAX_TENSOR_RANK = 5,
    MAX_DATA_SETS = 16,
    MAX_AXIS_VALUES = 64, /* values or edges */
    MAX_PARAM_VALUES = 4096,
    MAX_BUCKETS = 1 << 20,
    MAX_NAME_BYTES = 64 /* of any name, with its NUL; names are C identifiers */
};

typedef struct {
    const char *name;
    bool keyed;
    const Expr *from; /* derived; may use the axes that a call brings and earlier derived ones */
    /* A choice has values, all of one kind. Otherwise it is a size. */
    const Value *values;
    int value_count;
    uint64_t tuned; /* a bit for each value */
    /* A size. Edges use only gpu.*; `at` uses only keyed axes, choices and gpu.*. */
    const Expr *const *edges;
    int edge_count;
    const Expr *at;                /* always set for a size that is neither keyed nor derived */
    int64_t min, max, multiple_of; /* 0, INT64_MAX and 1 by default */
} Axis;

typedef struct {
    const char *name;
    const Value *values;
    const char *const *texts; /* value_print() of each */
    int value_count;
    const Expr *when; /* uses only earlier parameters */
    Place place;
} Param;

/* A value for each parameter, by its position in `values`. Unused entries are 0. */
typedef struct {
    uint16_t at[MAX_PARAMS];
    Knobs knobs;
} Config;

typedef struct {
    Config config;
    const Expr *when; /* uses no parameter */
} Preset;

typedef struct {
    const Expr *that; /* uses no parameter */
    const char *message;
} Requirement;

typedef enum {
    ARG_IN,
    ARG_OUT,
    ARG_INOUT,
    ARG_CONSTANT,
    ARG_SCALAR,
    ARG_LIST,
    ARG_SCRATCH
} ArgRole;

static inline bool role_is_output(ArgRole role) { return role == ARG_OUT || role == ARG_INOUT; }

/* Only the expressions of scratch, and the size of an `out` array, may use parameters. */
typedef struct {
    const char *name;
    ArgRole role;
    const Expr *type;
    const Expr *count;       /* arrays and scratch */
    const Expr *const *dims; /* an array's `shape`, whose product is `count`; else NULL */
    int rank;
    const Expr *when, *align;
    bool optional;
    const Expr *const *valid; /* of an output: the extent that is no padding, in each dimension */
    bool is_partial;          /* an output that only the `compare` steps read */
    const char *symbol;       /* a constant */
    const Expr *value;        /* a scalar */
    const Expr *items, *total, *repeat, *equal; /* a list; an op has one at most */
} Arg;

static inline bool arg_varies(const Arg *arg) {
    return arg->role == ARG_OUT && arg->count->uses.params;
}
static inline bool is_optional_scratch(const Arg *arg) {
    return arg->role == ARG_SCRATCH && arg->optional;
}
static inline int arg_rank(const Arg *arg) { return arg->dims ? arg->rank : 1; }
static inline const Expr *arg_dim(const Arg *arg, int i) {
    return arg->dims ? arg->dims[i] : arg->count;
}

#define MACRO_PREFIX "TUNE_"

/* -Dname=value */
typedef struct {
    const char *name;
    const Expr *value; /* a flag such as TUNE_STRATEGY_SMEM is a comparison */
} Macro;

/* Text with {expressions} in it: each piece is text, then perhaps a value. */
typedef struct {
    const char *text;
    const Expr *value;
} Piece;

typedef struct {
    const Piece *pieces;
    int count;
} Template;

/* Sizes are in elements, and innermost first. */
typedef struct {
    int rank;
    const Expr *dims[MAX_TENSOR_RANK], *box[MAX_TENSOR_RANK];
    const Expr *strides[MAX_TENSOR_RANK]; /* from the second dimension on; NULL where it is dense */
    const Expr *swizzle, *l2_promotion;
    bool fills_nan;
} TensorMap;

typedef enum {
    PASS_ARG,
    PASS_VALUE,
    PASS_STREAM,
    PASS_TENSOR_MAP,
    PASS_STRUCT,
    PASS_VECTOR,
    PASS_BYTES
} PassKind;

/* What a step passes for one parameter, or for one field or lane of a parameter. */
typedef struct {
    PassKind kind;
    int arg;            /* a position in Op.args, or -1 */
    const Expr *value;  /* for PASS_VALUE */
    const Expr *offset; /* in elements, into the array; or NULL */
    const TensorMap *map;
    Template type;     /* of a struct */
    const char *bytes; /* for PASS_BYTES */
    int byte_count;
    int parameter;    /* the position of the parameter that it is, or is part of */
    const char *path; /* of a field, such as "tile.rows"; else NULL */
    int lane;         /* in a vector or an array, or a pointer's offset in bytes; else -1 */
    int query;        /* of a struct or a field: its position among the step's; else -1 */
} KernelArg;

typedef enum { STEP_ZERO, STEP_KERNEL, STEP_CALL } StepKind;

/* Only grid, block, shared, overlap and args may use batch.*. */
typedef struct {
    StepKind kind;
    Place place;
    const Expr *when;
    int target; /* what a zero step clears: a position in Op.args */
    Template name;
    const KernelArg *args;       /* for each parameter, and then their fields and lanes */
    int arg_count, passed_count; /* the first of those, and all */
    int query_count;
    bool is_packed; /* its parameters are put together at each launch */
    bool takes_stream, is_cooperative, uses_occupancy;
    const Expr *grid[3], *block[3], *cluster[3]; /* NULL is 1 */
    const Expr *shared, *overlap;
    const Expr *batch; /* set exactly when `args` names the list */
    const Macro *defines;
    int define_count;
    const char *const *libraries; /* of a call */
    int library_count;
    /* Of all but the keys and plain arguments that release 0.1 had: 0 without any. */
    uint64_t extras_hash;
    Uses extras_use;
} Step;

/* A compiler option that depends on the shape or the parameters. */
typedef struct {
    Template text; /* as Source.options has them */
    const Expr *when;
} VariableOption;

/* Steps, with the source that holds their kernels. */
typedef struct {
    const Source *source;
    const Macro *macros; /* those that the source mentions, sorted by name */
    int macro_count;
    const VariableOption *options;
    int option_count;
    const Step *steps;
    int step_count;
} Program;

typedef enum {
    FILL_DEFAULT,
    FILL_UNIFORM,
    FILL_NORMAL,
    FILL_ZIPF,
    FILL_RAMP,
    FILL_CONSTANT,
    FILL_BITS,
    /* The host makes the rest. */
    FILL_FILE,
    FILL_RAW,
    FILL_FORMULA
} FillKind;

/* The field of Env.batch in which a formula finds `i`. */
#define FORMULA_INDEX first

typedef enum { LENGTHS_RANDOM, LENGTHS_EQUAL, LENGTHS_SKEWED } Lengths;

typedef struct {
    FillKind kind;
    const Expr *first, *second; /* the generator's numbers, in order */
    const Expr *power, *run, *scale, *special;
    bool jitter;
    Lengths lengths;
    const char *path; /* resolved against the space's folder */
} Fill;

/* Uses no parameter. */
typedef struct {
    const char *name;
    const Expr *when;
    bool timed, expect_nan;
    const Expr *shape[MAX_AXES]; /* new values for axes that a call brings */
    const Fill *fills;           /* one for each of Op.args */
    Program setup;
} DataSet;

typedef enum {
    REFERENCE_DEFAULT,
    REFERENCE_STEPS,
    REFERENCE_FILES,
    REFERENCE_CALLBACK
} ReferenceKind;

/* Both are NULL for the default tolerance. */
typedef struct {
    const Expr *relative, *absolute;
} Bounds;

typedef struct {
    ReferenceKind kind;
    Program program;      /* uses only the parameters that `work` does */
    const Fill *expected; /* one for each of Op.args; the host makes that of every output */
    Bounds tolerance;
    const Bounds *own_tolerances; /* one for each of Op.args, or NULL */
    Program compare;              /* turns partial outputs into those that are compared */
    uint64_t id; /* that of the space's own, where a caller's outputs stand in for it; else 0 */
} Reference;

typedef struct {
    const char *name;
    int version, budget;
    bool has_budget;   /* else `budget` is the usual one */
    bool always_right; /* the author vouches for every legal configuration, on any shape and GPU */
    bool bare_macros;
    bool is_t1;
    const Axis *axes;
    int axis_count, call_axis_count; /* all, and those without `from` */
    const Requirement *requirements;
    int requirement_count;
    const Expr *tune_if;
    const Param *params;
    int param_count;
    /* What a search obeys: first the `legal_count` of the key `constraints`, then `try_if`. */
    const Expr *const *constraints;
    int constraint_count, legal_count;
    const Preset *defaults, *baselines;
    int default_count, baseline_count; /* at least one default */
    const Arg *args;                   /* the call's, the outputs of `compare`, then scratch */
    int arg_count, call_arg_count, checked_arg_count; /* all, the first, and the first two kinds */
    bool has_varying_outputs;
    bool lookup_loads; /* what a caller is told depends on the compiled kernels */
    bool tune_compiler;
    const Expr *work, *flops;
    Program launch;
    Reference reference;
    const DataSet *data; /* at least one, and one that is timed */
    int data_count;
    /* Of the source's hash, the launch steps, the macros and the scratch sizes. */
    uint64_t fingerprint;
    const struct scope *scope; /* its names, for op_parse_filter() */
} Op;

/* It has `code` in place of a source: a program launches it, and checks it with a callback. */
static inline bool op_is_function(const Op *op) { return op->reference.kind == REFERENCE_CALLBACK; }

/* Of its parameters' values, before any constraint. */
static inline double op_combinations(const Op *op) {
    double combinations = 1;
    for (int i = 0; i < op->param_count; i++)
        combinations *= op->params[i].value_count;
    return combinations;
}

typedef struct {
    const char *path;
    const Op *ops;
    int op_count;
    double seconds; /* the time that a T1 file allows for the search, or 0 */
    /* The space's own file first, then each source, header and manifest. Reading the first
     * from this bundle gives an equal space. Paths are relative, and name no folder above those
     * that the files share. */
    Bundle files;
    struct space_memory *memory;
} Space;

typedef struct {
    const Bundle *bundle; /* NULL: the disk */
    const char *text;     /* if set, stands in for the file at `path` */
    bool missing_source_ok;
    /* For a bundle that is known to be valid and outlives the space, where a first launch waits:
     * the ops have only their names until space_load_op(), and `files` stays empty. */
    bool on_demand;
} SpaceOptions;

/* Reads YAML or T1 JSON. `options` may be NULL. SEGOPS_ERR_SPACE has "file:line:column: cause". */
int space_read(const char *path, const SpaceOptions *options, Space **space);
/* Reads an op of an on-demand space, without its reference and data sets; other ops may be in use
 * meanwhile. Does nothing to one that is read already. Not thread-safe. */
int space_load_op(Space *space, int index);
void space_free(Space *space);

/* For a space that is to be tuned: SEGOPS_ERR_SPACE, with how to connect it, if a parameter reaches
 * neither the code nor the launch. */
int space_check_params(const Space *space);

/* Parses a condition on the op's shape, such as --only's. It may also use `op`, the op's name as a
 * symbol. The result lives as long as the space. SEGOPS_ERR_NOT_FOUND if it names an axis that this
 * op lacks. Not thread-safe. */
int op_parse_filter(Space *space, const Op *op, const char *text, const char *origin,
                    const Expr **filter);

#endif
