/* From a file to its ops. */
#include "runtime/space/marks.h"
#include "runtime/space/reader.h"
#include "runtime/space/t1.h"

#include <limits.h>
#include <stdlib.h>

enum { DEFAULT_BUDGET = 64 };

struct space_memory {
    Reading reading;
    Space space;
    /* What the ops are read from. */
    Files files;
    Bundle bundle;
    const Item *top, *listed;
    bool is_t1;
    Op *ops;
};

#define OP_KEYS                                                                                    \
    "version", "source", "compiler", "options", "include", "macros", "shape", "let", "require",    \
        "tune_if", "params", "constraints", "try_if", "defaults", "baseline", "budget", "args",    \
        "scratch", "launch", "reference", "tolerance", "data", "always_right", "code",             \
        "libraries", "tune_compiler", "compare", "work", "flops"
static const char *const op_keys[] = {OP_KEYS, NULL};
static const char *const top_keys[] = {"op", "ops", OP_KEYS, NULL};

static void read_lets(OpReader *reader) {
    const Item *lets = item_map(reader->reading, item_get(reader->keys, "let"), "'let'");
    item_check_count(reader->reading, lets, MAX_LETS, "'let' names");
    Scope *names[MAX_LETS];
    for (int i = 0; i < lets->count; i++) {
        names[i] = declare(reader, lets->entries[i].key, "a 'let' value");
        names[i]->noun = "a 'let' value that is not yet defined";
    }
    for (int i = 0; i < lets->count; i++) {
        const Expr *expr =
            read_expr(reader, lets->entries[i].value, names[i]->name, KIND_ANY, USES_CONFIG);
        names[i]->node = node_let(reader->reading, i, expr->root);
        names[i]->noun = "a 'let' value";
    }
}

static void read_op(OpReader *reader) {
    Reading *reading = reader->reading;
    const Item *keys = reader->keys;
    Op *op = reader->op;
    op->bare_macros =
        item_choice(reading, item_get(keys, "macros"), "macros", WORDS("prefixed", "bare"));
    declare_axes(reader);
    declare_params(reader);
    read_lets(reader);
    op->version = (int)read_integer(reader, keys, "version", 1, INT_MAX, 1);
    op->budget = (int)read_integer(reader, keys, "budget", 1, INT_MAX, 0);
    op->has_budget = op->budget;
    op->budget = op->has_budget ? op->budget : DEFAULT_BUDGET;
    op->always_right = item_flag(reading, item_get(keys, "always_right"), "always_right", false);
    finish_axes(reader);
    read_requirements(reader);
    finish_params(reader);
    op->work = read_field(reader, keys, "work", KIND_NUMBER, USES_CONFIG);
    op->flops = read_field(reader, keys, "flops", KIND_NUMBER, USES_SHAPE);
    if (item_get(keys, "code")) {
        read_function(reader);
        return;
    }
    read_args(reader);
    op->tune_compiler = item_flag(reading, item_get(keys, "tune_compiler"), "tune_compiler", false);
    bool has_calls = steps_have_call(reading, item_get(keys, "launch")) ||
                     (!item_get(item_get(keys, "reference"), "source") && checks_have_call(reader));
    const ScannedSource *source =
        read_source(reader, item_need(reading, keys, "source", op->name), has_calls);
    read_launch(reader, source);
    if (op->is_t1)
        repair_default(reader);
    if (!reader->files->options.on_demand)
        read_data(reader, read_reference(reader, source));
}

/* The op's own keys, then those that it inherits. */
static const Item *keys_of_op(Reading *reading, const Entry *entry, const Item *top) {
    const Item *own = item_fields(reading, entry->value, "an op", op_keys);
    Item *keys = item_new(reading, ITEM_MAP, entry->key->place, "");
    for (int i = 0; op_keys[i]; i++) {
        const Entry *found = item_entry(own, op_keys[i]);
        if (found || (found = item_entry(top, op_keys[i])))
            item_add(reading, keys, found->key, found->value);
    }
    return keys;
}

static const Item *without_extensions(Reading *reading, const Item *root) {
    const Item *map = item_map(reading, root, "a space");
    Item *top = item_new(reading, ITEM_MAP, map->place, "");
    for (int i = 0; i < map->count; i++)
        if (strncmp(map->entries[i].key->text, "x-", 2) != 0)
            item_add(reading, top, map->entries[i].key, map->entries[i].value);
    return item_fields(reading, top, "a space", top_keys);
}

/* A mapping from each op's name to its own keys. */
static const Item *ops_of(Reading *reading, const Item *top) {
    if (item_one_of(reading, top, WORDS("op", "ops")) == 1) {
        const Item *ops = item_map(reading, item_get(top, "ops"), "'ops'");
        if (ops->count == 0)
            reading_fail(reading, ops->place, "'ops' holds no op");
        item_check_count(reading, ops, MAX_OPS, "ops");
        return ops;
    }
    Item *ops = item_new(reading, ITEM_MAP, top->place, "");
    item_add(reading, ops, item_need(reading, top, "op", "a space"), NULL);
    return ops;
}

static void read_listed_op(struct space_memory *memory, int index) {
    Reading *reading = &memory->reading;
    memory->ops[index].is_t1 = memory->is_t1;
    read_op(&(OpReader){.reading = reading,
                        .files = &memory->files,
                        .keys = keys_of_op(reading, &memory->listed->entries[index], memory->top),
                        .op = &memory->ops[index]});
}

static void read_space(void *context) {
    struct space_memory *memory = context;
    Reading *reading = &memory->reading;
    Space *space = &memory->space;
    bool on_demand = memory->files.options.on_demand;
    const char *path = reading->file;
    space->path = reading->file = reading_copy(reading, path, strlen(path));
    const Item *root = document_parse(reading, files_open(&memory->files, space->path));
    memory->is_t1 = is_t1(root);
    memory->top = memory->is_t1 ? t1_translate(&memory->files, root, &space->seconds)
                                : without_extensions(reading, root);
    marks_refuse(reading, memory->top);
    memory->listed = ops_of(reading, memory->top);
    space->op_count = memory->listed->count;
    space->ops = memory->ops = NEW_ARRAY(reading, Op, space->op_count);
    for (int i = 0; i < space->op_count; i++) {
        memory->ops[i].name = read_name(reading, memory->listed->entries[i].key, "an op");
        if (!on_demand)
            read_listed_op(memory, i);
    }
    if (!on_demand)
        space->files = files_bundle(&memory->files);
}

int space_read(const char *path, const SpaceOptions *options, Space **space) {
    *space = NULL;
    struct space_memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return FAIL_MEMORY();
    memory->reading.file = path;
    memory->space.memory = memory;
    memory->files.reading = &memory->reading;
    if (options)
        memory->files.options = *options;
    if (options && options->bundle) {
        memory->bundle = *options->bundle;
        memory->files.options.bundle = &memory->bundle;
    }
    int error = reading_try(&memory->reading, read_space, memory);
    buffer_free(&memory->reading.scratch);
    if (error)
        space_free(&memory->space);
    else
        *space = &memory->space;
    return error;
}

typedef struct {
    struct space_memory *memory;
    int index;
} OpJob;

static void load_op(void *context) {
    const OpJob *job = context;
    read_listed_op(job->memory, job->index);
}

int space_load_op(Space *space, int index) {
    struct space_memory *memory = space->memory;
    Op *op = &memory->ops[index];
    if (op->launch.source)
        return SEGOPS_OK;
    int error = reading_try(&memory->reading, load_op, &(OpJob){memory, index});
    buffer_free(&memory->reading.scratch);
    if (error) {
        *op = (Op){.name = op->name};
        memory->files.sources = (StringMap){0}; /* one may be half scanned */
    }
    return error;
}

void space_free(Space *space) {
    if (!space)
        return;
    reading_free(&space->memory->reading);
    free(space->memory);
}

typedef struct {
    Reading *reading;
    const Op *op;
    const char *text, *origin;
    const Expr *filter;
} FilterJob;

static void parse_filter(void *context) {
    FilterJob *job = context;
    Reading *reading = job->reading;
    const Op *op = job->op;
    Place place = {reading_copy(reading, job->origin, strlen(job->origin)), 1, 1};
    Value name = lex_symbol(reading, place, op->name, strlen(op->name));
    Scope with_op = {.name = "op", .node = node_constant(reading, name), .outer = op->scope};
    const Scope *taken = scope_find(op->scope, "op", 2);
    Snippet snippet = {reading_copy(reading, job->text, strlen(job->text)), place, true};
    job->filter =
        expr_parse(reading, taken && taken->node ? op->scope : &with_op, snippet, PARSE_FILTER);
    Uses uses = job->filter->uses;
    if (uses.params || uses.batch || uses.occupancy)
        reading_fail(reading, place, "a filter picks shapes, so it cannot depend on '%s'",
                     uses.params  ? op->params[__builtin_ctzll(uses.params)].name
                     : uses.batch ? "batch"
                                  : "gpu.occupancy");
    if (!(job->filter->root->kinds & KIND_NUMBER))
        reading_fail(reading, place, "'%s' is not a condition", snippet.text);
}

int op_parse_filter(Space *space, const Op *op, const char *text, const char *origin,
                    const Expr **filter) {
    FilterJob job = {.reading = &space->memory->reading, .op = op, .text = text, .origin = origin};
    TRY(reading_try(job.reading, parse_filter, &job));
    *filter = job.filter;
    return SEGOPS_OK;
}
