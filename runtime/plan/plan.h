/* A plan: a program's steps for one shape and configuration, reduced to numbers. The tuner and the
 * runtime both launch from plans, so what was measured is what ships. Making one needs no GPU. */
#ifndef RUNTIME_PLAN_PLAN_H
#define RUNTIME_PLAN_PLAN_H

#include "runtime/compile/call_frame.h"
#include "runtime/compile/cubin.h"
#include "runtime/plan/config.h"

enum { SCRATCH_ALIGNMENT = 256, MAX_PARAMETER_BYTES = 32764 };

typedef struct {
    bool present;
    ArgRole role; /* repeated here, so that a warm launch reads less memory */
    segops_type type;
    int64_t count, bytes; /* of all a list's arrays together; 1 element for a scalar */
    int64_t align;
    int64_t scratch_offset;
    /* During a launch: the device pointer, or the scalar's value. Optional scratch adds its count.
     */
    uint64_t passed[2];
} PlannedArg;

typedef struct {
    int arg; /* its position in Op.args, or -1 if the op has no list */
    int64_t items, total, repeat;
    bool equal;
} PlannedList;

typedef struct {
    unsigned grid[3], block[3], cluster[3], shared_bytes;
    bool overlap, cooperative;
} Geometry;

typedef struct {
    const Step *step;
    bool is_packed;    /* as the step is */
    Geometry geometry; /* of an average batch, in a batched step */
    int64_t batch;     /* items in a launch, or 0 */
    /* Set when the step is bound to its kernel. The plan must not move after that. */
    const struct kernel *kernel;
    void *params[MAX_KERNEL_ARGS];   /* as the driver takes them */
    uint64_t words[MAX_KERNEL_ARGS]; /* the values of expressions and of converted scalars */
    uint32_t converted;              /* a bit for each scalar whose parameter has another type */
} PlannedStep;

typedef struct {
    const Op *op;
    const Program *program;
    int step_count;               /* of the steps that run */
    bool converts, claims_copies; /* whether some step has converted scalars; has constants */
    segops_call_report *report;   /* where calls add what they launch; or NULL */
    int64_t scratch_bytes;
    int optional_scratch; /* the position of that array, which lies last; or -1 */
    PlannedList list;
    PlannedArg args[MAX_ARGS];
    PlannedStep steps[MAX_STEPS];
    Env env;
} Plan;

/* Sizes the call's arguments for the shape in plan->env. SEGOPS_ERR_ARGUMENT if one overflows. */
int plan_arguments(const Op *op, Plan *plan);
/* Sizes one argument. An output whose size depends on the parameters has only its `valid` part
 * until plan_config(). */
int plan_argument(Plan *plan, int index);
/* After plan_arguments(), plans the steps of a program for the parameters in plan->env.
 * SEGOPS_ERR_RESOURCES where a grid, block or shared size is beyond the GPU. */
int plan_steps(const Program *program, Plan *plan);
/* After plan_arguments(): binds `config`, checks the constraints and plans the op's launch steps.
 * A false constraint is SEGOPS_ERR_ARGUMENT. */
int plan_config(Config *config, Plan *plan);

/* Plans the default or baseline for the shape: the first legal one that is worth trying, else the
 * first legal one. False, with the reason as the last error, if there is none. */
bool plan_preset(const Preset *presets, int count, Plan *plan, Config *config);

/* These two evaluate a step for plan->env.batch. */
int plan_geometry(Plan *plan, const Step *step, Geometry *geometry);
int plan_words(Plan *plan, const Step *step, const KernelInfo *kernel, uint64_t *words);

/* Evaluates a step's grid for so many blocks on an SM, and checks that a cooperative one fits. */
int plan_occupancy(Plan *plan, PlannedStep *planned, int blocks_per_sm);
/* The offset of an array that a step passes, in bytes. SEGOPS_ERR_RESOURCES if it is outside. */
int plan_offset(Plan *plan, const KernelArg *passed, int64_t *bytes);

/* Checks a step against its compiled kernel, and sets its words. SEGOPS_ERR_COMPILE if the
 * parameters differ; SEGOPS_ERR_RESOURCES if it would not launch. */
int plan_check_kernel(Plan *plan, PlannedStep *planned, const KernelInfo *kernel);
/* After that, sets the words of the scalars that are passed. SEGOPS_ERR_ARGUMENT if a parameter
 * cannot hold its value exactly. */
int plan_convert_scalars(const Plan *plan, PlannedStep *planned, const KernelInfo *kernel);
/* The same check for the values that the space gives them, with SEGOPS_ERR_COMPILE. */
int plan_check_tuning_values(Plan *plan, const PlannedStep *planned, const KernelInfo *kernel);

static inline int geometry_threads(const Geometry *geometry) {
    return (int)(geometry->block[0] * geometry->block[1] * geometry->block[2]);
}
static inline int geometry_cluster_blocks(const Geometry *geometry) {
    return (int)(geometry->cluster[0] * geometry->cluster[1] * geometry->cluster[2]);
}
static inline bool geometry_is_empty(const Geometry *geometry) {
    return !geometry->grid[0] || !geometry->grid[1] || !geometry->grid[2];
}
/* The size of the struct that carries a batch of a list. */
static inline int64_t batch_table_bytes(int64_t items) { return 24 + 16 * items; }
static inline int64_t planned_launches(const Plan *plan, const PlannedStep *planned) {
    return planned->batch ? (plan->list.items + planned->batch - 1) / planned->batch : 1;
}

#endif
