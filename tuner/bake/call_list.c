#include "tuner/bake/call_list.h"

#include "base/text.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LIST_BYTES = 1 << 20 };
static const char blanks[] = " \t";

const ListedOp *call_list_find(const CallList *list, const char *op) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->all[i].op, op) == 0)
            return &list->all[i];
    return NULL;
}

static int read_line(char *line, const SpaceList *spaces, CallList *list) {
    line[strcspn(line, "#")] = '\0';
    char *condition = line + strspn(line, blanks);
    const char *name = strsep(&condition, blanks);
    int space, op;
    if (!*name)
        return SEGOPS_OK;
    if (!spaces_find_op(spaces, name, &space, &op))
        return FAIL(SEGOPS_ERR_ARGUMENT, "no shipped op is called '%s'", name);
    if (call_list_find(list, name))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has a line already: join them with `or`", name);
    if (!condition || !condition[strspn(condition, blanks)])
        return PUSH(list->all, list->count, (ListedOp){name, NULL});
    Space *own = spaces->all[space].space;
    const Expr *checked;
    TRY(op_parse_filter(own, &own->ops[op], condition, "its condition", &checked));
    return PUSH(list->all, list->count, (ListedOp){name, condition});
}

int call_list_read(const char *path, const SpaceList *spaces, CallList *list) {
    TRY(text_read(path, MAX_LIST_BYTES, &list->text));
    char *rest = list->text.data;
    for (int number = 1; rest; number++) {
        int error = read_line(strsep(&rest, "\n"), spaces, list);
        if (error)
            return FAIL(error, "%s:%d: %s", path, number, segops_last_error());
    }
    return SEGOPS_OK;
}

void call_list_free(CallList *list) {
    free(list->all);
    buffer_free(&list->text);
}
