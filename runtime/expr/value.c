/* Values and their kinds. */
#include "base/types.h"
#include "runtime/expr/node.h"

#include <inttypes.h>
#include <string.h>

bool value_equal(Value a, Value b) {
    if (a.kind == VALUE_INT && b.kind == VALUE_FLOAT)
        return (long double)a.integer == b.real;
    if (a.kind == VALUE_FLOAT && b.kind == VALUE_INT)
        return a.real == (long double)b.integer;
    if (a.kind != b.kind)
        return false;
    if (a.kind == VALUE_SYMBOL)
        return a.symbol == b.symbol || strcmp(a.symbol, b.symbol) == 0;
    return a.kind == VALUE_FLOAT ? a.real == b.real : a.integer == b.integer;
}

void value_print(Value value, Buffer *text) {
    if (value.kind == VALUE_INT) {
        buffer_printf(text, "%" PRId64, value.integer);
    } else if (value.kind == VALUE_FLOAT) {
        text_print_real(value.real, text);
    } else {
        const char *name = value.kind == VALUE_TYPE ? type_info[value.integer].name : value.symbol;
        buffer_append(text, name, strlen(name));
    }
}

const char *kinds_phrase(unsigned kinds) {
    switch (kinds) {
    case KIND_INT:
        return "an integer";
    case KIND_FLOAT:
        return "a float";
    case KIND_NUMBER:
        return "a number";
    case KIND_TYPE:
        return "a type";
    case KIND_SYMBOL:
        return "a symbol";
    default:
        return "values of several kinds";
    }
}

int fail_kind(Place place, const char *subject, unsigned wanted, unsigned found) {
    bool rounds = wanted == KIND_INT && found == KIND_FLOAT;
    return FAIL_AT(place, "'%s' takes %s, not %s%s", subject, kinds_phrase(wanted),
                   kinds_phrase(found), rounds ? "; divide with // or round with int()" : "");
}
