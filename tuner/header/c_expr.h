/* A space's expressions in C, with all but the shape already evaluated. */
#ifndef TUNER_HEADER_C_EXPR_H
#define TUNER_HEADER_C_EXPR_H

#include "runtime/expr/node.h"
#include "runtime/space/space.h"

/* The functions that such an expression may call. */
extern const char c_expr_helpers[];

typedef struct {
    const Op *op;
    const char *prefix; /* of the constants that stand for types and symbols */
    Env env;            /* the GPU and the parameters */
    Value *names;       /* the types and symbols that have been printed */
    size_t name_count;
    bool lacks_memory;
} CPrinter;

/* An axis that a call brings is the variable `at_NAME`. A division by zero gives 0. */
void c_print_node(CPrinter *printer, const Node *node, Buffer *text);
void c_print_axis(CPrinter *printer, int axis, Buffer *text);
void c_print_value(CPrinter *printer, Value value, Buffer *text);
/* Appends the enum of `names`. */
void c_print_names(const CPrinter *printer, Buffer *text);

#endif
