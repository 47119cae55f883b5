/* Lists of steps: the key `launch`, and those of a reference, `compare` or a data set's setup. */
#include "base/hash.h"
#include "runtime/space/step_reader.h"

enum { MAX_DEFINES = 64, MAX_LIBRARIES = 32 };

void step_note_text(const StepReader *steps, const char *text) {
    steps->step->extras_hash = hash_string(steps->step->extras_hash, text);
}

const Expr *step_note_expr(const StepReader *steps, const Expr *expr) {
    Step *step = steps->step;
    step->extras_hash = hash_word(step->extras_hash, expr ? expr->hash : 0);
    step->extras_use.params |= expr ? expr->uses.params : 0;
    step->extras_use.axes |= expr ? expr->uses.axes : 0;
    return expr;
}

void step_check_sized(const StepReader *steps, const Item *item, int position) {
    const Arg *arg = &steps->reader->op->args[position];
    if (is_optional_scratch(arg))
        reading_fail(steps->reader->reading, item->place,
                     "'%s' is optional scratch, which can only be passed whole", arg->name);
}

void step_check_available(const StepReader *steps, const Item *item, int position) {
    Reading *reading = steps->reader->reading;
    const Op *op = steps->reader->op;
    const Arg *arg = &op->args[position];
    if (arg->role == ARG_SCRATCH &&
        (arg->type->uses.params | arg->count->uses.params) & ~steps->allowed.params)
        reading_fail(reading, item->place,
                     "a reference or setup cannot use '%s', whose size depends on a parameter",
                     arg->name);
    if (arg->is_partial && steps->purpose >= FOR_REFERENCE)
        reading_fail(reading, item->place,
                     "'%s' is a partial result; a reference writes the outputs of 'compare'",
                     arg->name);
    if (steps->purpose == FOR_LAUNCH && position >= op->call_arg_count &&
        position < op->checked_arg_count)
        reading_fail(reading, item->place, "'%s' exists only for 'compare' and the reference",
                     arg->name);
}

static void read_dimensions(OpReader *reader, const Item *item, const char *key, Uses allowed,
                            int64_t least, const Expr *dimensions[3]) {
    const Item *list = item_list(reader->reading, item);
    if (item && (list->count < 1 || list->count > 3))
        reading_fail(reader->reading, item->place, "'%s' takes one to three dimensions, not %d",
                     key, list->count);
    for (int i = 0; i < list->count; i++)
        dimensions[i] = at_least(
            reader, read_expr(reader, list->entries[i].value, key, KIND_INT, allowed), key, least);
}

static void read_defines(const StepReader *steps, const Item *map) {
    Reading *reading = steps->reader->reading;
    const Item *all = item_map(reading, item_get(map, "defines"), "'defines'");
    item_check_count(reading, all, MAX_DEFINES, "defines");
    Macro *defines = NEW_ARRAY(reading, Macro, all->count);
    for (int i = 0; i < all->count; i++) {
        defines[i].name = read_name(reading, all->entries[i].key, "a macro");
        step_note_text(steps, defines[i].name);
        defines[i].value = step_note_expr(steps, read_expr(steps->reader, all->entries[i].value,
                                                           "defines", KIND_ANY, steps->allowed));
    }
    steps->step->defines = defines;
    steps->step->define_count = all->count;
}

static void read_kernel_step(const StepReader *steps, const Item *map) {
    OpReader *reader = steps->reader;
    Reading *reading = reader->reading;
    Step *step = steps->step;
    step->name = read_cpp_name(reader, item_get(map, "kernel"), "kernel", steps->allowed);
    step->batch =
        at_least(reader, read_field(reader, map, "batch", KIND_INT, steps->allowed), "batch", 1);
    read_dimensions(reader, item_get(map, "cluster"), "cluster", steps->allowed, 1, step->cluster);

    Uses per_launch = steps->allowed;
    per_launch.batch = step->batch;
    read_step_args(steps, map, per_launch);
    step->overlap = read_field(reader, map, "overlap", KIND_NUMBER, per_launch);
    Uses for_grid = per_launch;
    for_grid.occupancy = !step->batch;
    read_dimensions(reader, item_need(reading, map, "grid", "a kernel step"), "grid", for_grid, 0,
                    step->grid);
    read_dimensions(reader, item_need(reading, map, "block", "a kernel step"), "block", per_launch,
                    1, step->block);
    step->shared =
        at_least(reader, read_field(reader, map, "shared", KIND_INT, per_launch), "shared", 0);
    for (int i = 0; i < 3; i++)
        step->uses_occupancy |= step->grid[i] && step->grid[i]->uses.occupancy;
    step->is_cooperative = item_flag(reading, item_get(map, "cooperative"), "cooperative", false);
    if (step->is_cooperative)
        step_note_text(steps, "cooperative");
    read_defines(steps, map);
}

static void read_libraries(const StepReader *steps) {
    Reading *reading = steps->reader->reading;
    const Item *list = item_list(reading, item_get(steps->reader->keys, "libraries"));
    item_check_count(reading, list, MAX_LIBRARIES, "libraries");
    const char **names = NEW_ARRAY(reading, const char *, list->count);
    for (int i = 0; i < list->count; i++) {
        const char *at = names[i] = item_text(reading, list->entries[i].value, "libraries");
        while (continues_word(*at) || (at > names[i] && *at && strchr("+-.", *at)))
            at++;
        if (*at || at == names[i])
            reading_fail(reading, list->entries[i].value->place,
                         "'%s' is not a library's name as -l takes it, such as cublas", names[i]);
        step_note_text(steps, names[i]);
    }
    steps->step->libraries = names;
    steps->step->library_count = list->count;
}

static void read_call_step(const StepReader *steps, const Item *map) {
    OpReader *reader = steps->reader;
    item_fields(reader->reading, map, "a call", WORDS("call", "args", "defines", "when"));
    steps->step->name = read_cpp_name(reader, item_get(map, "call"), "function", steps->allowed);
    step_note_text(steps, "call");
    read_step_args(steps, map, steps->allowed);
    read_defines(steps, map);
    read_libraries(steps);
    for (const Arg *arg = reader->op->args; arg < reader->op->args + reader->op->call_arg_count;
         arg++)
        if (arg->role == ARG_CONSTANT && steps->purpose == FOR_LAUNCH)
            reading_fail(
                reader->reading, map->place,
                "a call cannot get the constant '%s': make it `in`, and let the function copy it",
                arg->name);
}

static void read_zero_step(const StepReader *steps, const Item *map) {
    OpReader *reader = steps->reader;
    item_fields(reader->reading, map, "a zero step", WORDS("zero", "when"));
    const Item *item = item_get(map, "zero");
    steps->step->target = read_arg_name(reader, item, "zero");
    const Arg *arg = &reader->op->args[steps->step->target];
    step_check_available(steps, item, steps->step->target);
    step_check_sized(steps, item, steps->step->target);
    if (!role_is_output(arg->role) && arg->role != ARG_SCRATCH &&
        !(arg->count && steps->purpose == FOR_SETUP))
        reading_fail(reader->reading, item->place, "'zero' takes an output or scratch, not '%s'",
                     arg->name);
}

static void read_step(const StepReader *steps, const Item *item) {
    static void (*const readers[])(const StepReader *, const Item *) = {
        read_zero_step, read_kernel_step, read_call_step};
    Reading *reading = steps->reader->reading;
    const Item *map =
        item_fields(reading, item, "a step",
                    WORDS("zero", "kernel", "call", "args", "grid", "block", "cluster", "shared",
                          "batch", "overlap", "cooperative", "defines", "when"));
    int kind = item_one_of(reading, map, WORDS("zero", "kernel", "call"));
    if (kind < 0)
        reading_fail(reading, map->place, "a step needs 'kernel', 'call' or 'zero'");
    *steps->step =
        (Step){.kind = (StepKind)kind,
               .place = map->place,
               .when = read_field(steps->reader, map, "when", KIND_NUMBER, steps->allowed)};
    readers[kind](steps, map);
}

bool steps_have_call(Reading *reading, const Item *steps) {
    const Item *list = item_list(reading, steps);
    for (int i = 0; i < list->count; i++)
        if (item_get(list->entries[i].value, "call"))
            return true;
    return false;
}

bool program_names_arg(const Program *program, int arg) {
    for (int s = 0; s < program->step_count; s++) {
        const Step *step = &program->steps[s];
        if (step->kind == STEP_ZERO && step->target == arg)
            return true;
        for (int i = 0; i < step->passed_count; i++)
            if (step->args[i].arg == arg)
                return true;
    }
    return false;
}

static void check_outputs_written(const OpReader *reader, const Program *program, Purpose purpose,
                                  Place place) {
    const Op *op = reader->op;
    int first = purpose == FOR_COMPARE ? op->call_arg_count : 0;
    int end = purpose == FOR_SETUP    ? 0
              : purpose == FOR_LAUNCH ? op->call_arg_count
                                      : op->checked_arg_count;
    for (int i = first; i < end; i++) {
        const Arg *arg = &op->args[i];
        bool may_stay = (arg->role == ARG_INOUT && arg->optional) ||
                        (arg->is_partial && purpose == FOR_REFERENCE);
        if (role_is_output(arg->role) && !may_stay && !program_names_arg(program, i))
            reading_fail(reader->reading, place, "none of these steps writes the output '%s'",
                         arg->name);
    }
}

/* A reference must do as much work as the candidate that it judges. */
static uint64_t free_params(const Op *op, Purpose purpose) {
    return purpose < FOR_REFERENCE                ? UINT64_MAX
           : purpose == FOR_REFERENCE && op->work ? op->work->uses.params
                                                  : 0;
}

/* Returns the hash of its macros and variable options. */
static uint64_t read_steps(OpReader *reader, const ScannedSource *source, const Item *item,
                           Purpose purpose, Program *program) {
    Reading *reading = reader->reading;
    const Item *list = item_list(reading, item);
    if (list->count == 0)
        reading_fail(reading, list->place, "expected at least one step");
    item_check_count(reading, list, MAX_STEPS, "steps");
    Uses allowed = USES_SHAPE;
    allowed.params = free_params(reader->op, purpose);
    Step *steps = NEW_ARRAY(reading, Step, list->count);
    for (int i = 0; i < list->count; i++)
        read_step(&(StepReader){reader, purpose, allowed, &steps[i]}, list->entries[i].value);
    *program = (Program){.source = &source->source, .steps = steps, .step_count = list->count};
    check_outputs_written(reader, program, purpose, item->place);
    return find_macros(reader, source, allowed.params, program) +
           read_variable_options(reader, allowed.params, program);
}

void read_launch(OpReader *reader, const ScannedSource *source) {
    Op *op = reader->op;
    const Item *item = item_need(reader->reading, reader->keys, "launch", op->name);
    op->fingerprint = op_fingerprint(op, read_steps(reader, source, item, FOR_LAUNCH, &op->launch));
    op->lookup_loads = op->has_varying_outputs;
    for (int i = 0; i < op->launch.step_count; i++)
        op->lookup_loads |= op->launch.steps[i].uses_occupancy;
}

Program read_program(OpReader *reader, const ScannedSource *source, const Item *item,
                     Purpose purpose) {
    Program program;
    read_steps(reader, source, item, purpose, &program);
    return program;
}
