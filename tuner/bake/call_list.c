#include "tuner/bake/call_list.h"

#include "base/text.h"
#include "tuner/process/system.h"

#include <string.h>

enum { MAX_LIST_BYTES = 1 << 20 };
static const char blanks[] = " \t";

const ListedOp *call_list_find(const CallList *list, const Op *op) {
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i].op == op)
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
    ListedOp listed = {.op = &spaces->all[space].space->ops[op]};
    if (call_list_find(list, listed.op))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has a line already: join them with `or`", name);
    condition = condition ? condition + strspn(condition, blanks) : NULL;
    if (condition && *condition)
        TRY(op_parse_filter(spaces->all[space].space, listed.op, condition, "its condition",
                            &listed.condition));
    return PUSH(list->all, list->count, listed);
}

int call_list_read(const char *path, const SpaceList *spaces, CallList *list) {
    Buffer text = {0};
    int error = text_read(path, MAX_LIST_BYTES, &text);
    char *rest = text.data;
    for (int number = 1; !error && rest; number++) {
        error = read_line(strsep(&rest, "\n"), spaces, list);
        if (error)
            error_set("%s:%d: %s", path, number, segops_last_error());
    }
    buffer_free(&text);
    return error;
}
