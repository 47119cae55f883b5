#include "runtime/plan/unit.h"

#include "base/hash.h"
#include "base/types.h"

#include <string.h>

/* A plain kernel is compiled with the rest of its file; an instance only when it is named. */
static bool is_instance(const Step *step) {
    return step->name_pieces > 1 || step->name[0].value || strpbrk(step->name[0].text, "<:");
}

static int hash_value_of(const Expr *expr, Env *env, uint64_t *hash) {
    Value value;
    TRY(expr_eval(expr, env, &value));
    *hash = hash_word(*hash, value.kind);
    *hash = value.kind == VALUE_SYMBOL ? hash_string(*hash, value.symbol)
                                       : hash_word(*hash, (uint64_t)value.integer);
    return SEGOPS_OK;
}

int unit_key(Plan *plan, const Step *step, UnitKey *key) {
    const Program *program = plan->program;
    uint64_t hash = hash_word(program->source->hash, (uint64_t)plan->env.gpu->cc);
    for (int i = 0; i < program->macro_count; i++) {
        hash = hash_string(hash, program->macros[i].name);
        TRY(hash_value_of(program->macros[i].value, &plan->env, &hash));
    }
    key->binary = hash;
    for (int i = 0; i < step->name_pieces; i++) {
        hash = hash_string(hash, step->name[i].text);
        if (step->name[i].value)
            TRY(hash_value_of(step->name[i].value, &plan->env, &hash));
    }
    key->kernel = hash;
    if (is_instance(step))
        key->binary = hash;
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

int unit_name(Plan *plan, const Step *step, Buffer *name) {
    for (int i = 0; i < step->name_pieces; i++) {
        buffer_printf(name, "%s", step->name[i].text);
        if (step->name[i].value)
            TRY(print_as_c(step->name[i].value, &plan->env, name));
    }
    return buffer_check(name);
}

static int fill_request(Plan *plan, const Step *step, Arena *arena, Buffer *text,
                        CompileRequest *request) {
    const Program *program = plan->program;
    const char **defines = arena_alloc(arena, (size_t)program->macro_count + 1, sizeof *defines);
    if (!defines)
        return FAIL_MEMORY();
    *request = (CompileRequest){.source = program->source,
                                .defines = defines,
                                .define_count = (size_t)program->macro_count,
                                .cc = plan->env.gpu->cc};
    for (int i = 0; i < program->macro_count; i++) {
        buffer_printf(text, "%s=", program->macros[i].name);
        TRY(print_as_c(program->macros[i].value, &plan->env, text));
        defines[i] = arena_string(arena, text->data);
        if (!defines[i])
            return FAIL_MEMORY();
        buffer_clear(text);
    }
    TRY(unit_name(plan, step, text));
    request->kernel = arena_string(arena, text->data);
    request->instance = is_instance(step) ? request->kernel : NULL;
    return request->kernel ? SEGOPS_OK : FAIL_MEMORY();
}

int unit_request(Plan *plan, const Step *step, Arena *arena, CompileRequest *request) {
    Buffer text = {0};
    int error = fill_request(plan, step, arena, &text, request);
    buffer_free(&text);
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
