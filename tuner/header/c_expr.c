#include "tuner/header/c_expr.h"

#include "base/types.h"
#include "tuner/process/system.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A `let` is written out wherever it is used, so some spaces would fill any memory. */
enum { MOST_BYTES = 1 << 28 };

const char c_expr_helpers[] =
    "#ifndef SEGTUNE_HEADER_HELPERS\n"
    "#define SEGTUNE_HEADER_HELPERS\n"
    "static inline long long segtune_mod(long long a, long long b) {\n"
    "    return !b ? 0 : a % b && (a < 0) != (b < 0) ? a % b + b : a % b;\n"
    "}\n"
    "static inline long long segtune_div(long long a, long long b) {\n"
    "    return b ? (a - segtune_mod(a, b)) / b : 0;\n"
    "}\n"
    "static inline long long segtune_min(long long a, long long b) { return a < b ? a : b; }\n"
    "static inline long long segtune_max(long long a, long long b) { return a > b ? a : b; }\n"
    "static inline long long segtune_abs(long long a) { return a < 0 ? -a : a; }\n"
    "static inline long long segtune_pow(long long a, long long b) {\n"
    "    return b > 0 ? (b % 2 ? a : 1) * (b > 1 ? segtune_pow(a * a, b / 2) : 1) : 1;\n"
    "}\n"
    "static inline long long segtune_log2(long long a) { return a > 1 ? 1 + segtune_log2(a / 2) : "
    "0; }\n"
    "static inline long long segtune_next_pow2(long long a) {\n"
    "    return a > 1 ? 2LL << segtune_log2(a - 1) : 1;\n"
    "}\n"
    "static inline long long segtune_gcd(long long a, long long b) {\n"
    "    return b ? segtune_gcd(b, a % b) : segtune_abs(a);\n"
    "}\n"
    "#endif\n";

/* $1, $2 and $3 are the operands. The second form is for where one is a float, if it differs. */
static const char *const forms[OPERATION_COUNT][2] = {
    [DO_LET] = {"$1"},
    [DO_IF] = {"($1 ? $2 : $3)"},
    [DO_AND] = {"($1 ? $2 : 0)"},
    [DO_OR] = {"($1 ? $1 : $2)"},
    [DO_NOT] = {"($1 == 0)"},
    [DO_NEGATE] = {"(-$1)"},
    [DO_INVERT] = {"(-1 - $1)"},
    [DO_ADD] = {"($1 + $2)"},
    [DO_SUBTRACT] = {"($1 - $2)"},
    [DO_MULTIPLY] = {"($1 * $2)"},
    [DO_DIVIDE] = {"((double)$1 / $2)"},
    [DO_FLOOR_DIVIDE] = {"segtune_div($1, $2)", "floor((double)$1 / $2)"},
    [DO_MODULO] = {"segtune_mod($1, $2)", "($1 - $2 * floor((double)$1 / $2))"},
    [DO_POWER] = {"segtune_pow($1, $2)", "pow($1, $2)"},
    [DO_SHIFT_LEFT] = {"($1 * segtune_pow(2, $2))"},
    [DO_SHIFT_RIGHT] = {"((long long)$1 >> segtune_min($2, 63))"},
    [DO_BIT_AND] = {"($1 & $2)"},
    [DO_BIT_OR] = {"($1 | $2)"},
    [DO_EQUAL] = {"($1 == $2)"},
    [DO_NOT_EQUAL] = {"($1 != $2)"},
    [DO_LESS] = {"($1 < $2)"},
    [DO_LESS_EQUAL] = {"($1 <= $2)"},
    [DO_GREATER] = {"($1 > $2)"},
    [DO_GREATER_EQUAL] = {"($1 >= $2)"},
    [DO_MIN] = {"segtune_min($1, $2)", "fmin($1, $2)"},
    [DO_MAX] = {"segtune_max($1, $2)", "fmax($1, $2)"},
    [DO_ABS] = {"segtune_abs($1)", "fabs($1)"},
    [DO_INT] = {"((long long)$1)"},
    [DO_FLOAT] = {"((double)$1)"},
    [DO_CEIL_DIV] = {"(-segtune_div(-$1, $2))"},
    [DO_ROUND_UP] = {"(-segtune_div(-$1, $2) * $2)"},
    [DO_LOG2] = {"segtune_log2($1)"},
    [DO_NEXT_POW2] = {"segtune_next_pow2($1)"},
    [DO_PREV_POW2] = {"(1LL << segtune_log2($1))"},
    [DO_GCD] = {"segtune_gcd($1, $2)"},
    [DO_SIZEOF] = {"($1 >> 2 & 63)"}, /* see code_of() */
    [DO_IS_FLOAT] = {"($1 >> 1 & 1)"},
    [DO_IS_SIGNED] = {"($1 & 1)"},
    [DO_FLOOR] = {"$1", "((long long)floor($1))"},
    [DO_CEIL] = {"$1", "((long long)ceil($1))"},
    [DO_ROUND] = {"$1", "llrint($1)"},
    [DO_SQRT] = {"sqrt((double)$1)"},
    [DO_LOG] = {"log((double)$1)"},
    [DO_REAL_LOG2] = {"log2((double)$1)"},
    [DO_INDEX] = {"($1 < 0 ? $1 + $2 : $1)"},
};

static const char *name_of(Value value) {
    return value.kind == VALUE_TYPE ? type_info[value.integer].name : value.symbol;
}

static int code_of(Value value, size_t position) {
    const TypeInfo *info = value.kind == VALUE_TYPE ? &type_info[value.integer] : &(TypeInfo){0};
    return (int)(position + 1) << 8 | info->bytes << 2 | info->is_float << 1 | info->is_signed;
}

void c_print_names(const CPrinter *printer, Buffer *text) {
    for (size_t i = 0; i < printer->name_count; i++)
        buffer_printf(text, "%s    %s_%s = %#x%s", i ? "" : "enum {\n", printer->prefix,
                      name_of(printer->names[i]), code_of(printer->names[i], i),
                      i + 1 < printer->name_count ? ",\n" : "\n};\n\n");
}

void c_print_value(CPrinter *printer, Value value, Buffer *text) {
    if (value.kind <= VALUE_FLOAT) {
        bool is_negative = value.kind == VALUE_INT ? value.integer < 0 : signbit(value.real);
        if (value.kind == VALUE_INT && value.integer == INT64_MIN)
            buffer_printf(text, "(-%" PRId64 " - 1)", INT64_MAX);
        else if (value.kind == VALUE_INT)
            buffer_printf(text, is_negative ? "(%" PRId64 ")" : "%" PRId64, value.integer);
        else
            buffer_printf(text, is_negative ? "(%#.17g)" : "%#.17g", value.real);
        return;
    }
    size_t i = 0;
    while (i < printer->name_count && strcmp(name_of(printer->names[i]), name_of(value)) != 0)
        i++;
    if (i == printer->name_count)
        printer->lacks_memory |= PUSH(printer->names, printer->name_count, value) != SEGOPS_OK;
    buffer_printf(text, "%s_%s", printer->prefix, name_of(value));
}

void c_print_axis(CPrinter *printer, int axis, Buffer *text) {
    const Axis *own = &printer->op->axes[axis];
    if (own->from)
        c_print_node(printer, own->from->root, text);
    else
        buffer_printf(text, "at_%s", own->name);
}

static bool is_true_or_false(const Node *node) {
    Operation operation = node->operation;
    if (operation == DO_AND || operation == DO_OR)
        return is_true_or_false(node->operands[0]) && is_true_or_false(node->operands[1]);
    return operation == DO_NOT || (operation >= DO_EQUAL && operation <= DO_GREATER_EQUAL);
}

static const char *form_of(const Node *node) {
    const char *const *own = forms[node->operation];
    if (node->operation == DO_OR && is_true_or_false(node->operands[0]))
        return "($1 ? 1 : $2)";
    unsigned kinds =
        node->operands[0]->kinds | (own[1] && node->operands[1] ? node->operands[1]->kinds : 0);
    return own[1] && kinds & KIND_FLOAT ? own[1] : own[0];
}

void c_print_node(CPrinter *printer, const Node *node, Buffer *text) {
    Value value;
    if (!node->uses.axes) {
        c_print_value(printer, node_eval(node, &printer->env, &value) ? value_int(0) : value, text);
        return;
    }
    if (node->operation == DO_AXIS) {
        c_print_axis(printer, node->slot, text);
        return;
    }
    printer->lacks_memory |= text->length > MOST_BYTES;
    for (const char *at = form_of(node); *at && !printer->lacks_memory; at++)
        if (*at == '$')
            c_print_node(printer, node->operands[*++at - '1'], text);
        else
            buffer_append(text, at, 1);
}
