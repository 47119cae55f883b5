#include "tuner/header/header.h"

#include "base/types.h"
#include "runtime/plan/knobs.h"
#include "tuner/header/rules.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

void header_begin(Buffer *text) {
    buffer_printf(text,
                  HEADER_START
                  "; write it again after each change to the kernels.\n"
                  " *\n"
                  " * OP_params_for() takes cudaDeviceProp's name and multiProcessorCount, and the "
                  "shape. It gives\n"
                  " * a winner where that was checked, else a default, or NULL where the space "
                  "allows neither.\n"
                  " * OP_CONFIGS(X) lists all that it can give, as X(index, parameters...). */\n"
                  "#include <math.h>\n#include <stddef.h>\n#include <string.h>\n\n%s",
                  c_expr_helpers);
}

static bool has_knob(const Rules *rules, CompilerKnob knob) {
    for (size_t i = 0; i < rules->config_count; i++)
        if (rules->configs[i].knobs.at[knob])
            return true;
    return false;
}

/* A parameter's name may be a keyword, or the name of the first field. */
static const char *suffix_for(const char *name) {
    static const char taken[] =
        " index auto break case char class const continue default delete do double enum explicit "
        "export extern float friend goto "
        "inline int long mutable namespace new operator private public register restrict return "
        "short signed static struct switch template this "
        "typedef union unsigned using virtual void volatile while ";
    char word[MAX_NAME_BYTES + 2];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(taken, word) ? "_" : "";
}

static void write_struct(const Rules *rules, Buffer *text) {
    static const char *const types[] = {[VALUE_INT] = "long long",
                                        [VALUE_FLOAT] = "double",
                                        [VALUE_TYPE] = "int",
                                        [VALUE_SYMBOL] = "int"};
    const Op *op = rules->printer.op;
    buffer_printf(text, "typedef struct {\n    int index;\n");
    for (int i = 0; i < op->param_count; i++)
        buffer_printf(text, "    %s %s%s;\n", types[op->params[i].values[0].kind],
                      op->params[i].name, suffix_for(op->params[i].name));
    for (CompilerKnob knob = 0; knob < KNOB_COUNT; knob++)
        if (has_knob(rules, knob))
            buffer_printf(text, "    int compiler_%s; /* to build with; or 0 */\n",
                          knob_name(knob) + strlen(KNOB_PREFIX));
    buffer_printf(text, "} %s_params;\n\n", op->name);
}

/* A template takes a type by its C name, and a symbol as it is. */
static void write_config(Rules *rules, size_t index, bool for_templates, Buffer *text) {
    const Op *op = rules->printer.op;
    const Config *config = &rules->configs[index];
    buffer_printf(text, "%zu", index);
    for (int i = 0; i < op->param_count; i++) {
        Value value = op->params[i].values[config->at[i]];
        buffer_printf(text, ", ");
        if (for_templates && value.kind > VALUE_FLOAT)
            buffer_printf(text, "%s",
                          value.kind == VALUE_TYPE ? type_info[value.integer].c_name
                                                   : value.symbol);
        else
            c_print_value(&rules->printer, value, text);
    }
    for (CompilerKnob knob = 0; knob < KNOB_COUNT; knob++)
        if (has_knob(rules, knob))
            buffer_printf(text, ", %d", config->knobs.at[knob]);
}

static void write_function(Rules *rules, Buffer *text) {
    const Op *op = rules->printer.op;
    buffer_printf(text, "#define %s_CONFIGS(X)", rules->printer.prefix);
    for (size_t i = 0; i < rules->config_count; i++) {
        buffer_printf(text, " \\\n    X(");
        write_config(rules, i, true, text);
        buffer_printf(text, ")");
    }
    buffer_printf(
        text, "\n\nstatic inline const %s_params *%s_params_for(const char *gpu_name, int gpu_sms",
        op->name, op->name);
    for (const Axis *axis = op->axes; axis < op->axes + op->axis_count; axis++)
        if (!axis->from)
            buffer_printf(text, ", %s at_%s",
                          axis->values && axis->values[0].kind != VALUE_INT ? "int" : "long long",
                          axis->name);
    buffer_printf(text, ") {\n");
    for (size_t i = 0; i < rules->config_count; i++) {
        if (i == 0)
            buffer_printf(text, "    static const %s_params segtune_all[] = {\n", op->name);
        buffer_printf(text, "        {");
        write_config(rules, i, false, text);
        buffer_printf(text, "},\n%s", i + 1 < rules->config_count ? "" : "    };\n");
    }
    buffer_printf(text, "    (void)gpu_name, (void)gpu_sms;\n%s}\n", buffer_text(&rules->text));
}

int header_add_op(segops_op *op, const Gpu *gpus, int gpu_count, HeaderCounts *counts,
                  Buffer *text) {
    char prefix[MAX_NAME_BYTES] = "";
    for (int i = 0; op->op->name[i]; i++)
        prefix[i] = (char)toupper((unsigned char)op->op->name[i]);
    Rules rules = {.printer = {.op = op->op, .prefix = prefix}, .counts = counts};
    Buffer function = {0};
    int error = rules_write(op, gpus, gpu_count, &rules);
    write_function(&rules, &function);
    buffer_printf(text, "\n#ifndef %s_CONFIGS\n", prefix);
    c_print_names(&rules.printer, text);
    write_struct(&rules, text);
    buffer_printf(text, "%s#endif\n", buffer_text(&function));
    counts->configs += rules.config_count;
    if (!error && (function.failed || rules.text.failed || rules.printer.lacks_memory))
        error = FAIL_MEMORY();
    buffer_free(&function);
    buffer_free(&rules.text);
    free(rules.configs);
    free(rules.printer.names);
    return error;
}
