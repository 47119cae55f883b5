#include "runtime/plan/unit.h"

#include "base/hash.h"
#include "base/types.h"
#include "runtime/expr/node.h"

#include <string.h>

/* A plain kernel is compiled with the rest of its file; an instance only when it is named. */
static bool is_instance(const Step *step) {
    const Piece *first = step->name.pieces;
    return step->name.count > 1 || first->value || strpbrk(first->text, "<:");
}

static int hash_value_of(const Expr *expr, Env *env, uint64_t *hash) {
    Value value;
    TRY(expr_eval(expr, env, &value));
    *hash = hash_word(*hash, value.kind);
    *hash = value.kind == VALUE_SYMBOL ? hash_string(*hash, value.symbol)
                                       : hash_word(*hash, (uint64_t)value.integer);
    return SEGOPS_OK;
}

static int hash_macros(const Macro *macros, int count, Env *env, uint64_t *hash) {
    for (int i = 0; i < count; i++) {
        *hash = hash_string(*hash, macros[i].name);
        TRY(hash_value_of(macros[i].value, env, hash));
    }
    return SEGOPS_OK;
}

static int hash_template(Template text, Env *env, uint64_t *hash) {
    for (int i = 0; i < text.count; i++) {
        *hash = hash_string(*hash, text.pieces[i].text);
        if (text.pieces[i].value)
            TRY(hash_value_of(text.pieces[i].value, env, hash));
    }
    return SEGOPS_OK;
}

static int print_as_c(const Expr *expr, Env *env, Buffer *text) {
    Value value;
    TRY(expr_eval(expr, env, &value));
    if (value.kind == VALUE_TYPE)
        buffer_printf(text, "%s", type_info[value.integer].c_name);
    else
        value_print(value, text);
    return buffer_check(text);
}

static int print_template(Template template, Env *env, Buffer *text) {
    for (int i = 0; i < template.count; i++) {
        buffer_printf(text, "%s", template.pieces[i].text);
        if (template.pieces[i].value)
            TRY(print_as_c(template.pieces[i].value, env, text));
    }
    return buffer_check(text);
}

/* The knobs that apply to a step, and the threads of its launch bounds. */
typedef struct {
    Knobs knobs;
    int threads;
} StepKnobs;

/* Launch bounds need a block size that no shape changes. */
static int find_knobs(Plan *plan, const Step *step, StepKnobs *found) {
    *found = (StepKnobs){.threads = step->kind == STEP_KERNEL};
    if (plan->program == &plan->op->launch)
        found->knobs = plan->env.knobs;
    for (int i = 0; i < 3 && found->knobs.at[KNOB_MIN_BLOCKS]; i++) {
        int64_t size = 1;
        if (step->block[i] && (step->block[i]->uses.axes || step->block[i]->uses.batch))
            size = 0;
        else if (step->block[i])
            TRY(expr_int(step->block[i], &plan->env, &size));
        found->threads *= (int)size;
    }
    if (!found->threads ||
        found->threads * found->knobs.at[KNOB_MIN_BLOCKS] > plan->env.gpu->threads_per_sm)
        found->knobs.at[KNOB_MIN_BLOCKS] = 0;
    return SEGOPS_OK;
}

static int hash_options(Plan *plan, const Step *step, uint64_t *hash) {
    const Program *program = plan->program;
    for (int i = 0; i < program->option_count; i++) {
        bool applies;
        TRY(expr_holds(program->options[i].when, &plan->env, &applies));
        if (applies)
            TRY(hash_template(program->options[i].text, &plan->env, hash));
    }
    for (int i = 0; i < step->library_count; i++)
        *hash = hash_string(*hash, step->libraries[i]);
    StepKnobs own;
    TRY(find_knobs(plan, step, &own));
    if (knobs_are_set(&own.knobs))
        *hash = hash_bytes(hash_word(*hash, (uint64_t)own.threads), &own.knobs, sizeof own.knobs);
    return SEGOPS_OK;
}

/* What an argument of a call is, to a function whose parameters follow from its arguments. The
 * spelling needs no header. */
static int name_own_type(Plan *plan, const KernelArg *passed, const char *parts[3]) {
    parts[0] = parts[1] = parts[2] = "";
    if (passed->kind == PASS_ARG) {
        const Arg *arg = &plan->op->args[passed->arg];
        segops_type type;
        TRY(expr_type(arg->type, &plan->env, &type));
        parts[0] = type_info[type].c_name[0] == '_' ? "struct " : "";
        parts[1] = type_info[type].c_name;
        parts[2] = arg->role == ARG_SCALAR ? "" : " *";
    } else if (passed->kind == PASS_VALUE) {
        parts[1] = passed->value->root->kinds & KIND_FLOAT ? "double" : "int";
    } else if (passed->kind != PASS_STRUCT) {
        parts[1] = passed->kind == PASS_STREAM       ? "cudaStream_t"
                   : passed->kind == PASS_TENSOR_MAP ? "struct CUtensorMap_st"
                                                     : "float4";
    }
    return SEGOPS_OK;
}

/* Of what the binary must tell of the step's arguments. */
static int hash_arguments(Plan *plan, const Step *step, uint64_t *hash) {
    for (const KernelArg *passed = step->args; passed < step->args + step->passed_count; passed++) {
        const char *parts[3];
        if (passed->query >= 0) {
            *hash = hash_string(hash_word(*hash, (uint64_t)passed->query),
                                passed->path ? passed->path : "");
            TRY(hash_template(step->args[passed->parameter].type, &plan->env, hash));
        }
        if (step->kind == STEP_CALL && passed < step->args + step->arg_count) {
            TRY(name_own_type(plan, passed, parts));
            *hash = hash_string(hash_string(*hash, parts[1]), parts[2]);
        }
    }
    *hash = step->kind == STEP_CALL ? hash_string(*hash, "call") : *hash;
    return SEGOPS_OK;
}

int unit_key(Plan *plan, const Step *step, UnitKey *key) {
    const Program *program = plan->program;
    uint64_t hash = hash_word(program->source->hash, (uint64_t)plan->env.gpu->cc);
    TRY(hash_macros(program->macros, program->macro_count, &plan->env, &hash));
    TRY(hash_macros(step->defines, step->define_count, &plan->env, &hash));
    TRY(hash_options(plan, step, &hash));
    if (step->is_packed)
        TRY(hash_arguments(plan, step, &hash));
    key->binary = hash;
    TRY(hash_template(step->name, &plan->env, &hash));
    key->kernel = hash;
    if (is_instance(step) || step->kind == STEP_CALL)
        key->binary = hash;
    return SEGOPS_OK;
}

int unit_name(Plan *plan, const Step *step, Buffer *name) {
    return print_template(step->name, &plan->env, name);
}

typedef struct {
    Plan *plan;
    const Step *step;
    Arena *arena;
    Buffer text;
    CompileRequest *request;
} Writer;

/* Moves the text to the arena. */
static int keep(Writer *writer, const char **kept) {
    TRY(buffer_check(&writer->text));
    *kept = arena_string(writer->arena, buffer_text(&writer->text));
    buffer_clear(&writer->text);
    return *kept ? SEGOPS_OK : FAIL_MEMORY();
}

static bool is_defined_by(const Step *step, const char *name) {
    for (int i = 0; i < step->define_count; i++)
        if (strcmp(step->defines[i].name, name) == 0)
            return true;
    return false;
}

static int write_defines(Writer *writer) {
    const Program *program = writer->plan->program;
    const Step *step = writer->step;
    int count = program->macro_count + step->define_count;
    const char **defines = arena_alloc(writer->arena, (size_t)count + 1, sizeof *defines);
    if (!defines)
        return FAIL_MEMORY();
    writer->request->defines = defines;
    for (int i = 0; i < count; i++) {
        const Macro *macro = i < program->macro_count ? &program->macros[i]
                                                      : &step->defines[i - program->macro_count];
        if (i < program->macro_count && is_defined_by(step, macro->name))
            continue;
        buffer_printf(&writer->text, "%s=", macro->name);
        TRY(print_as_c(macro->value, &writer->plan->env, &writer->text));
        TRY(keep(writer, &defines[writer->request->define_count++]));
    }
    return SEGOPS_OK;
}

static int write_knobs(Writer *writer, const char **options) {
    CompileRequest *request = writer->request;
    StepKnobs own;
    TRY(find_knobs(writer->plan, writer->step, &own));
    const uint8_t *at = own.knobs.at;
    const struct {
        const char *name;
        int value;
    } flags[] = {{"-Xptxas=--maxntid", at[KNOB_MIN_BLOCKS] ? own.threads : 0},
                 {"-Xptxas=--minnctapersm", at[KNOB_MIN_BLOCKS]},
                 {"-maxrregcount", at[KNOB_MAX_REGISTERS]},
                 {"-Xptxas=--register-usage-level", at[KNOB_REGISTER_USAGE]}};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].value) {
            buffer_printf(&writer->text, "%s=%d", flags[i].name, flags[i].value);
            TRY(keep(writer, &options[request->option_count++]));
        }
    request->spills_to_shared = at[KNOB_SHARED_SPILLS];
    return SEGOPS_OK;
}

static int write_options(Writer *writer) {
    const Program *program = writer->plan->program;
    const Step *step = writer->step;
    CompileRequest *request = writer->request;
    size_t most = (size_t)program->option_count + (size_t)step->library_count + KNOB_COUNT;
    const char **options = arena_alloc(writer->arena, most, sizeof *options);
    if (!options)
        return FAIL_MEMORY();
    request->options = options;
    for (int i = 0; i < program->option_count; i++) {
        bool applies;
        TRY(expr_holds(program->options[i].when, &writer->plan->env, &applies));
        if (!applies)
            continue;
        TRY(print_template(program->options[i].text, &writer->plan->env, &writer->text));
        TRY(keep(writer, &options[request->option_count++]));
    }
    for (int i = 0; i < step->library_count; i++) {
        buffer_printf(&writer->text, "-l%s", step->libraries[i]);
        TRY(keep(writer, &options[request->option_count++]));
    }
    return write_knobs(writer, options);
}

static int write_layout(Writer *writer) {
    const Step *step = writer->step;
    for (int query = 0; query < step->query_count; query++)
        for (const KernelArg *passed = step->args; passed < step->args + step->passed_count;
             passed++)
            if (passed->query == query) {
                TRY(print_template(step->args[passed->parameter].type, &writer->plan->env,
                                   &writer->text));
                buffer_printf(&writer->text, "\t%s\n", passed->path ? passed->path : "");
            }
    return step->query_count ? keep(writer, &writer->request->layout) : SEGOPS_OK;
}

static int write_call_types(Writer *writer) {
    const Step *step = writer->step;
    for (const KernelArg *passed = step->args; passed < step->args + step->arg_count; passed++) {
        const char *parts[3];
        TRY(name_own_type(writer->plan, passed, parts));
        TRY(print_template(passed->type, &writer->plan->env, &writer->text));
        buffer_printf(&writer->text, "%s%s%s\n", parts[0], parts[1], parts[2]);
    }
    return keep(writer, &writer->request->call_types);
}

static int write_request(Writer *writer) {
    CompileRequest *request = writer->request;
    *request =
        (CompileRequest){.source = writer->plan->program->source, .cc = writer->plan->env.gpu->cc};
    TRY(write_defines(writer));
    TRY(write_options(writer));
    TRY(write_layout(writer));
    TRY(unit_name(writer->plan, writer->step, &writer->text));
    TRY(keep(writer, &request->kernel));
    if (writer->step->kind == STEP_CALL)
        return write_call_types(writer);
    request->instance = is_instance(writer->step) ? request->kernel : NULL;
    return SEGOPS_OK;
}

int unit_request(Plan *plan, const Step *step, Arena *arena, CompileRequest *request) {
    Writer writer = {.plan = plan, .step = step, .arena = arena, .request = request};
    int error = write_request(&writer);
    buffer_free(&writer.text);
    return error;
}

int unit_find_kernel(Plan *plan, const Step *step, const void *binary, size_t bytes,
                     KernelInfo *kernel) {
    Buffer name = {0};
    int error = unit_name(plan, step, &name);
    if (!error)
        error = binary_find_kernel(binary, bytes, name.data, kernel);
    buffer_free(&name);
    return error;
}
