/* Lists of steps: the key `launch`, and those of a reference or a data set's setup. */
#include "runtime/space/reader.h"

typedef struct {
    OpReader *reader;
    Uses allowed;
    bool may_write_inputs;
} StepReader;

static void check_name_text(Reading *reading, const Snippet *name, const char *start,
                            const char *end) {
    reading_spend(reading, (size_t)(end - start) * 4);
    for (const char *at = start; at < end; at++)
        if (!continues_word(*at) && !strchr(" :<>,*&()+-", *at))
            reading_fail(reading, snippet_place(name, at),
                         "a kernel's name holds only a C++ name, template arguments and "
                         "{expressions}");
}

static const Expr *read_name_value(StepReader *steps, const Snippet *name, const char *open,
                                   const char *close) {
    Reading *reading = steps->reader->reading;
    Item *item = item_new(reading, ITEM_TEXT, snippet_place(name, open + 1),
                          reading_copy(reading, open + 1, (size_t)(close - open - 1)));
    item->exact = name->exact;
    return read_expr(steps->reader, item, "kernel", KIND_ANY, steps->allowed);
}

static void read_kernel_name(StepReader *steps, const Item *item, Step *step) {
    Reading *reading = steps->reader->reading;
    Snippet name = item_snippet(reading, item, "kernel");
    const char *at = name.text + strspn(name.text, " "), *end = at + strlen(at);
    while (end > at && (end[-1] == ' ' || end[-1] == '\n'))
        end--;
    if (!starts_word(*at) && *at != '{' && *at != ':')
        reading_fail(reading, name.place, "'%s' is not the name of a kernel", name.text);
    NamePiece *pieces = NULL;
    while (at < end) {
        const char *open = memchr(at, '{', (size_t)(end - at));
        const char *close = open ? strchr(open, '}') : NULL, *text_end = open ? open : end;
        check_name_text(reading, &name, at, text_end);
        if (open && !close)
            reading_fail(reading, snippet_place(&name, open), "this '{' is never closed");
        NamePiece piece = {reading_copy(reading, at, (size_t)(text_end - at)),
                           open ? read_name_value(steps, &name, open, close) : NULL};
        APPEND(reading, NamePiece, pieces, step->name_pieces, piece);
        at = open ? close + 1 : end;
    }
    step->name = pieces;
}

/* Scratch that a parameter sizes is of no use to steps that have no parameters. */
static void check_available(const StepReader *steps, const Item *item, const Arg *arg) {
    if (arg->role == ARG_SCRATCH &&
        (arg->type->uses.params | arg->count->uses.params) & ~steps->allowed.params)
        reading_fail(steps->reader->reading, item->place,
                     "a reference or setup cannot use '%s', whose size depends on a parameter",
                     arg->name);
}

static void read_kernel_args(StepReader *steps, const Item *map, Uses allowed, Step *step) {
    OpReader *reader = steps->reader;
    const Item *list = item_list(reader->reading, item_get(map, "args"));
    item_check_count(reader->reading, list, MAX_KERNEL_ARGS, "kernel arguments");
    KernelArg *args = NEW_ARRAY(reader->reading, KernelArg, list->count);
    bool takes_list = false;
    for (int i = 0; i < list->count; i++) {
        const Item *item = list->entries[i].value;
        args[i].arg = arg_position(reader->op, item->text);
        if (args[i].arg < 0) {
            args[i].value = read_expr(reader, item, "args", KIND_NUMBER, allowed);
            continue;
        }
        const Arg *arg = &reader->op->args[args[i].arg];
        check_available(steps, item, arg);
        if (arg->role == ARG_LIST && !step->batch)
            reading_fail(reader->reading, item->place,
                         "a step that takes the list '%s' needs 'batch'", arg->name);
        takes_list |= arg->role == ARG_LIST;
    }
    if (step->batch && !takes_list)
        reading_fail(reader->reading, step->batch->place,
                     "a step with 'batch' needs a list among its 'args'");
    step->args = args;
    step->arg_count = list->count;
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

static void read_kernel_step(StepReader *steps, const Item *map, Step *step) {
    OpReader *reader = steps->reader;
    Reading *reading = reader->reading;
    step->kind = STEP_KERNEL;
    read_kernel_name(steps, item_get(map, "kernel"), step);
    step->batch =
        at_least(reader, read_field(reader, map, "batch", KIND_INT, steps->allowed), "batch", 1);
    read_dimensions(reader, item_get(map, "cluster"), "cluster", steps->allowed, 1, step->cluster);

    Uses per_launch = steps->allowed;
    per_launch.batch = step->batch;
    read_kernel_args(steps, map, per_launch, step);
    step->overlap = read_field(reader, map, "overlap", KIND_NUMBER, per_launch);
    read_dimensions(reader, item_need(reading, map, "grid", "a kernel step"), "grid", per_launch, 0,
                    step->grid);
    read_dimensions(reader, item_need(reading, map, "block", "a kernel step"), "block", per_launch,
                    1, step->block);
    step->shared =
        at_least(reader, read_field(reader, map, "shared", KIND_INT, per_launch), "shared", 0);
}

static void read_zero_step(StepReader *steps, const Item *map, Step *step) {
    OpReader *reader = steps->reader;
    item_fields(reader->reading, map, "a zero step", WORDS("zero", "when"));
    const Item *item = item_get(map, "zero");
    step->kind = STEP_ZERO;
    step->target = read_arg_name(reader, item, "zero");
    const Arg *arg = &reader->op->args[step->target];
    check_available(steps, item, arg);
    if (!role_is_output(arg->role) && arg->role != ARG_SCRATCH &&
        !(arg->count && steps->may_write_inputs))
        reading_fail(reader->reading, item->place, "'zero' takes an output or scratch, not '%s'",
                     arg->name);
}

static Step read_step(StepReader *steps, const Item *item) {
    Reading *reading = steps->reader->reading;
    const Item *map = item_fields(reading, item, "a step",
                                  WORDS("zero", "kernel", "args", "grid", "block", "cluster",
                                        "shared", "batch", "overlap", "when"));
    int kind = item_one_of(reading, map, WORDS("zero", "kernel"));
    if (kind < 0)
        reading_fail(reading, map->place, "a step needs 'kernel' or 'zero'");
    Step step = {.place = map->place,
                 .when = read_field(steps->reader, map, "when", KIND_NUMBER, steps->allowed)};
    (kind == STEP_ZERO ? read_zero_step : read_kernel_step)(steps, map, &step);
    return step;
}

static Program read_steps(StepReader *steps, const ScannedSource *source, const Item *item) {
    Reading *reading = steps->reader->reading;
    const Item *list = item_list(reading, item);
    if (list->count == 0)
        reading_fail(reading, list->place, "expected at least one step");
    item_check_count(reading, list, MAX_STEPS, "steps");
    Step *read = NEW_ARRAY(reading, Step, list->count);
    for (int i = 0; i < list->count; i++)
        read[i] = read_step(steps, list->entries[i].value);
    return (Program){.source = &source->source, .steps = read, .step_count = list->count};
}

static bool names_arg(const Program *program, int arg) {
    for (const Step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (step->kind == STEP_ZERO && step->target == arg)
            return true;
        for (int i = 0; i < step->arg_count; i++)
            if (step->args[i].arg == arg)
                return true;
    }
    return false;
}

static void check_outputs_written(const OpReader *reader, const Program *program, Place place) {
    for (int i = 0; i < reader->op->arg_count; i++) {
        const Arg *arg = &reader->op->args[i];
        bool may_stay = arg->role == ARG_INOUT && arg->optional;
        if (role_is_output(arg->role) && !may_stay && !names_arg(program, i))
            reading_fail(reader->reading, place, "none of these steps writes the output '%s'",
                         arg->name);
    }
}

void read_launch(OpReader *reader, const ScannedSource *source) {
    Op *op = reader->op;
    const Item *item = item_need(reader->reading, reader->keys, "launch", op->name);
    op->launch = read_steps(&(StepReader){reader, USES_CONFIG, false}, source, item);
    check_outputs_written(reader, &op->launch, item->place);
    op->fingerprint = op_fingerprint(op, find_macros(reader, source, NULL, &op->launch));
}

Program read_plain_program(OpReader *reader, const ScannedSource *source, const Item *item,
                           bool is_setup) {
    const Op *op = reader->op;
    Program program = read_steps(&(StepReader){reader, USES_SHAPE, is_setup}, source, item);
    if (!is_setup)
        check_outputs_written(reader, &program, item->place);
    /* The source may hold the tuned kernels too, and the last default is the one for any shape. */
    find_macros(reader, source, &op->defaults[op->default_count - 1].config, &program);
    return program;
}
