#include "runtime/plan/config.h"

#include "base/hash.h"

#include <string.h>

int config_bind(const Op *op, Config *config, Env *env) {
    /* A `when` names only earlier parameters, so no `let` is evaluated before its inputs are set.
     */
    env_changed(env);
    env->knobs = config->knobs;
    for (int i = 0; i < op->param_count; i++) {
        bool exists = true;
        if (config->at[i])
            TRY(expr_holds(op->params[i].when, env, &exists));
        if (!exists)
            config->at[i] = 0;
        env->params[i] = op->params[i].values[config->at[i]];
    }
    return SEGOPS_OK;
}

static int find_broken(const Op *op, int first, int end, Env *env, int assigned,
                       const Expr **broken) {
    uint64_t unassigned = assigned < MAX_PARAMS ? UINT64_MAX << assigned : 0;
    *broken = NULL;
    for (int i = first; i < end && !*broken; i++) {
        bool holds = true;
        if (op->constraints[i]->uses.params & unassigned)
            continue;
        int error = expr_holds(op->constraints[i], env, &holds);
        /* An earlier constraint that is still open may be this one's guard. */
        if (error && assigned >= op->param_count)
            return error;
        if (!error && !holds)
            *broken = op->constraints[i];
    }
    return SEGOPS_OK;
}

int config_find_broken(const Op *op, Env *env, int assigned, const Expr **broken) {
    return find_broken(op, 0, op->constraint_count, env, assigned, broken);
}

int config_check_legal(const Op *op, Env *env) {
    const Expr *broken;
    TRY(find_broken(op, 0, op->legal_count, env, op->param_count, &broken));
    if (broken)
        return FAIL(SEGOPS_ERR_ARGUMENT, "it breaks the constraint %s", broken->text);
    return SEGOPS_OK;
}

int config_check_worth_trying(const Op *op, Env *env) {
    const Expr *broken;
    TRY(find_broken(op, op->legal_count, op->constraint_count, env, op->param_count, &broken));
    if (broken)
        return FAIL(SEGOPS_ERR_ARGUMENT, "it is not worth trying here, as `try_if` has %s",
                    broken->text);
    return SEGOPS_OK;
}

bool config_equal(const Config *a, const Config *b) { return memcmp(a, b, sizeof *a) == 0; }

uint64_t config_hash(const Op *op, const Config *config) {
    uint32_t knobs;
    memcpy(&knobs, &config->knobs, sizeof config->knobs);
    return hash_bytes(knobs, config->at, (size_t)op->param_count * sizeof config->at[0]);
}

uint64_t config_id(const Op *op, const Config *config) {
    uint64_t sum = 1;
    for (int i = 0; i < op->param_count; i++)
        sum += hash_string(hash_string(0, op->params[i].name), op->params[i].texts[config->at[i]]);
    return sum;
}

static int find_param(const Op *op, const char *name, int *index) {
    for (*index = 0; *index < op->param_count; ++*index)
        if (strcmp(op->params[*index].name, name) == 0)
            return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_NOT_FOUND, "%s has no parameter called '%s'", op->name, name);
}

int config_get_int(const Op *op, const Config *config, const char *name, int64_t *value) {
    int i;
    TRY(find_param(op, name, &i));
    const Value *found = &op->params[i].values[config->at[i]];
    if (found->kind != VALUE_INT)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is %s, not an integer: ask for its text", name,
                    op->params[i].texts[config->at[i]]);
    *value = found->integer;
    return SEGOPS_OK;
}

int config_get_text(const Op *op, const Config *config, const char *name, const char **text) {
    int i;
    TRY(find_param(op, name, &i));
    *text = op->params[i].texts[config->at[i]];
    return SEGOPS_OK;
}

static int apply_setting(const Op *op, int index, const char *text, Config *config) {
    const Param *param = &op->params[index];
    for (int i = 0; i < param->value_count; i++)
        if (strcmp(param->texts[i], text) == 0) {
            config->at[index] = (uint16_t)i;
            return SEGOPS_OK;
        }
    return FAIL(SEGOPS_ERR_NOT_FOUND, "the space has no %s=%s", param->name, text);
}

int config_from_settings(const Op *op, const Setting *settings, size_t count, Config *config) {
    *config = op->defaults[op->default_count - 1].config;
    for (size_t s = 0; s < count; s++) {
        TRY(knobs_apply(&settings[s], &config->knobs));
        for (int i = 0; i < op->param_count; i++)
            if (strcmp(op->params[i].name, settings[s].name) == 0)
                TRY(apply_setting(op, i, settings[s].value, config));
    }
    return SEGOPS_OK;
}

size_t config_to_settings(const Op *op, const Config *config, Setting settings[MAX_SETTINGS]) {
    for (int i = 0; i < op->param_count; i++)
        settings[i] = (Setting){op->params[i].name, op->params[i].texts[config->at[i]]};
    return (size_t)op->param_count + knobs_to_settings(&config->knobs, settings + op->param_count);
}

void config_print(const Op *op, const Config *config, Env *env, Buffer *text) {
    buffer_extend(text, 0);
    int printed = 0;
    for (int i = 0; i < op->param_count; i++) {
        const Param *param = &op->params[i];
        bool exists = true;
        if (expr_holds(param->when, env, &exists) || exists)
            buffer_printf(text, "%s%s=%s", printed++ ? " " : "", param->name,
                          param->texts[config->at[i]]);
    }
    for (CompilerKnob knob = 0; knob < KNOB_COUNT; knob++)
        if (config->knobs.at[knob])
            buffer_printf(text, "%s%s=%d", printed++ ? " " : "", knob_name(knob),
                          config->knobs.at[knob]);
}
