/* Finds parameters that change neither the code nor the launch. Tuning one would rank noise. */
#include "runtime/space/ctokens.h"
#include "runtime/space/reader.h"

typedef struct {
    Reading reading;
    const Space *space;
} Check;

static uint64_t params_of(const Expr *expr) { return expr ? expr->uses.params : 0; }

static uint64_t params_of_array(const Op *op, int arg) {
    return arg < 0 ? 0 : params_of(op->args[arg].type) | params_of(op->args[arg].count);
}

static uint64_t params_of_step(const Op *op, const Step *step) {
    uint64_t used = params_of(step->when) | params_of(step->shared) | params_of(step->overlap) |
                    params_of(step->batch) | step->extras_use.params;
    for (int i = 0; i < 3; i++)
        used |= params_of(step->grid[i]) | params_of(step->block[i]) | params_of(step->cluster[i]);
    for (int i = 0; i < step->name.count; i++)
        used |= params_of(step->name.pieces[i].value);
    for (int i = 0; i < step->passed_count; i++)
        used |= params_of(step->args[i].value) | params_of_array(op, step->args[i].arg);
    return used | (step->kind == STEP_ZERO ? params_of_array(op, step->target) : 0);
}

/* Whether the source defines the macro itself, outside any #if and before anything uses it. */
static bool is_overridden(const Source *source, CTokens tokens, const char *macro) {
    for (size_t i = 0; i < source->header_count; i++)
        if (strstr(source->headers[i].file.text, macro))
            return false;
    int depth = 0;
    for (const char *token = tokens.first; *token && strcmp(token, macro) != 0;
         token = ctoken_next(token)) {
        const char *defined = ctoken_after_directive(token, "define");
        if (defined && strcmp(defined, macro) == 0)
            return depth == 0;
        if (strcmp(token, DIRECTIVE_START) == 0)
            depth += !strncmp(ctoken_next(token), "if", 2) - !strcmp(ctoken_next(token), "endif");
    }
    return false;
}

static uint64_t connected_params(const Op *op, CTokens tokens) {
    const Program *launch = &op->launch;
    uint64_t used = 0;
    for (int i = 0; i < launch->step_count; i++)
        used |= params_of_step(op, &launch->steps[i]);
    for (int o = 0; o < launch->option_count; o++) {
        const VariableOption *option = &launch->options[o];
        used |= params_of(option->when);
        for (int i = 0; i < option->text.count; i++)
            used |= params_of(option->text.pieces[i].value);
    }
    for (int i = 0; i < launch->macro_count; i++)
        if (params_of(launch->macros[i].value) & ~used &&
            !is_overridden(launch->source, tokens, launch->macros[i].name))
            used |= params_of(launch->macros[i].value);
    for (int i = op->param_count - 1; i >= 0; i--) /* a `when` names only earlier ones */
        used |= used >> i & 1 ? params_of(op->params[i].when) : 0;
    return used;
}

/* Published T1 files keep parameters that only steer others, or that their source fixes. */
static uint64_t excused_params(const Op *op) {
    uint64_t excused = 0;
    for (int i = 0; op->is_t1 && i < op->constraint_count; i++)
        excused |= params_of(op->constraints[i]);
    for (int i = 0; op->is_t1 && i < op->param_count; i++)
        excused |= (uint64_t)(op->params[i].value_count == 1) << i;
    return excused;
}

static bool has_token(CTokens tokens, const char *word) {
    for (const char *token = tokens.first; *token; token = ctoken_next(token))
        if (strcmp(token, word) == 0)
            return true;
    return false;
}

static bool is_tested_as_macro(CTokens tokens, const char *word) {
    for (const char *token = tokens.first; *token; token = ctoken_next(token)) {
        const char *name = ctoken_after_directive(token, "ifndef");
        name = name ? name : ctoken_after_directive(token, "define");
        if (name && strcmp(name, word) == 0)
            return true;
    }
    return false;
}

/* Ops that share a `params` key need not each use all of it. */
static bool serves_an_op(const Space *space, const uint64_t *connected, const Param *param) {
    for (int op = 0; op < space->op_count; op++)
        for (int i = 0; i < space->ops[op].param_count; i++) {
            const Param *other = &space->ops[op].params[i];
            if (connected[op] >> i & 1 && other->place.line == param->place.line &&
                other->place.column == param->place.column)
                return true;
        }
    return false;
}

static _Noreturn void refuse(Reading *reading, const Op *op, const Param *param, CTokens tokens) {
    const char *name = param->name;
    char *macro = reading_format(reading, "%s%s", op->bare_macros ? "" : MACRO_PREFIX, name);
    for (char *at = macro; *at && !op->bare_macros; at++)
        *at = (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
    const char *advice = reading_format(
        reading,
        "use the macro %s in the source%s, pass it as a template argument (kernel: "
        "\"name<{%s}>\"), use it in a launch step, or remove it",
        macro,
        op->bare_macros ? "" : reading_format(reading, ", set `macros: bare` to call it %s", name),
        name);
    if (is_overridden(op->launch.source, tokens, macro))
        advice = reading_format(reading,
                                "the source defines %s itself, so put that line under #ifndef %s",
                                macro, macro);
    else if (!op->bare_macros && has_token(tokens, name))
        advice = reading_format(reading, "the source has %s, but would get %s, so %s", name, macro,
                                advice);
    reading_fail(reading, param->place,
                 "the parameter '%s' of %s reaches neither the code nor the launch: %s", name,
                 op->name, advice);
}

/* NULL where it is unknown. */
static const char *source_text(const Op *op) {
    return op_is_function(op) ? NULL : op->launch.source->file.text;
}

/* One value is no choice, and only a slip if the source has a macro of its own for it. */
static void check_space(void *context) {
    Check *check = context;
    const Space *space = check->space;
    CTokens tokens[MAX_OPS];
    uint64_t connected[MAX_OPS];
    for (int i = 0; i < space->op_count; i++) {
        const char *text = source_text(&space->ops[i]);
        bool is_same = i > 0 && text == source_text(&space->ops[i - 1]);
        tokens[i] = is_same ? tokens[i - 1] : ctokens_split(&check->reading, text ? text : "");
        connected[i] = text ? connected_params(&space->ops[i], tokens[i]) : UINT64_MAX;
        connected[i] |= excused_params(&space->ops[i]);
    }
    for (int op = 0; op < space->op_count; op++)
        for (int i = 0; i < space->ops[op].param_count; i++) {
            const Param *param = &space->ops[op].params[i];
            if (!serves_an_op(space, connected, param) &&
                (param->value_count > 1 || is_tested_as_macro(tokens[op], param->name)))
                refuse(&check->reading, &space->ops[op], param, tokens[op]);
        }
}

int space_check_params(const Space *space) {
    Check check = {.reading.file = space->path, .space = space};
    int error = reading_try(&check.reading, check_space, &check);
    reading_free(&check.reading);
    return error;
}
