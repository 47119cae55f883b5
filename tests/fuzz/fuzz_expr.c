/* The input is read as a list of values, and as an expression that is then evaluated. */
#include "runtime/expr/parse.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Reading reading;
    const char *bytes;
    size_t length;
} Input;

static Snippet snippet_of(Input *input) {
    return (Snippet){reading_copy(&input->reading, input->bytes, input->length), {"f", 1, 1}, true};
}

static void read_as_list(void *context) {
    Input *input = context;
    values_parse(&input->reading, snippet_of(input), &(Values){0});
}

static void read_as_expression(void *context) {
    static const int64_t integers[] = {0, 1, -1, 63, 1000, INT64_MAX, INT64_MIN};
    static const Gpu gpu = {.cc = 90, .sms = 132};
    Input *input = context;
    Reading *reading = &input->reading;
    Value real = {.kind = VALUE_FLOAT, .real = 2.5}, type = {.kind = VALUE_TYPE};
    Value symbol = lex_symbol(reading, (Place){0}, "on", 2);
    Scope a = {"a", "", node_variable(reading, DO_AXIS, 0, "a", NULL, 0), NULL};
    Scope b = {"b", "", node_variable(reading, DO_AXIS, 1, "b", NULL, 0), &a};
    Scope t = {"t", "", node_variable(reading, DO_AXIS, 2, "t", &type, 1), &b};
    Scope x = {"x", "", node_variable(reading, DO_PARAM, 0, "x", &real, 1), &t};
    Scope s = {"s", "", node_variable(reading, DO_PARAM, 1, "s", &symbol, 1), &x};
    const Expr *expr = expr_parse(reading, &s, snippet_of(input), PARSE_SPACE);
    Env env = {.gpu = &gpu, .axes[2] = type, .params = {real, symbol}};
    for (size_t i = 0; i < COUNT_OF(integers) * COUNT_OF(integers); i++) {
        env.axes[0] = value_int(integers[i / COUNT_OF(integers)]);
        env.axes[1] = value_int(integers[i % COUNT_OF(integers)]);
        Value value;
        if (expr_eval(expr, &env, &value))
            continue;
        bool foreseen = expr->root->kinds >> value.kind & 1;
        if (!foreseen || (value.kind == VALUE_FLOAT && !isfinite(value.real)))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Input input = {.reading.file = "f", .bytes = (const char *)bytes, .length = length};
    reading_try(&input.reading, read_as_expression, &input);
    reading_try(&input.reading, read_as_list, &input);
    reading_free(&input.reading);
    return 0;
}
