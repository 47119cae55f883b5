#include "tuner/replay/sheet.h"

#include "base/hash.h"

#include <string.h>
#include <strings.h>

int sheet_set_objective(Sheet *sheet, const char *own) {
    const char *text = sheet->wanted ? sheet->wanted : arena_string(sheet->arena, own);
    return text ? objective_parse(sheet->origin, text, &sheet->objective) : FAIL_MEMORY();
}

int sheet_add_param(Sheet *sheet, size_t place, const char *name) {
    if (sheet->param_count == MAX_PARAMS)
        return SHEET_FAIL(sheet, place, "more than %d parameters", MAX_PARAMS);
    for (int i = 0; i < sheet->param_count; i++)
        if (strcmp(sheet->names[i], name) == 0)
            return SHEET_FAIL(sheet, place, "two columns are named '%.64s'", name);
    const char *copy = arena_string(sheet->arena, name);
    sheet->names[sheet->param_count++] = copy;
    return copy ? SEGOPS_OK : FAIL_MEMORY();
}

static int add_sheet(Sheet *first, bool has_header, Sheet **sheet) {
    if (!first->last) {
        *sheet = first->last = first;
        return map_init(&first->scopes, 1 << 12);
    }
    if (!(*sheet = arena_alloc(first->arena, 1, sizeof **sheet)))
        return FAIL_MEMORY();
    **sheet = *first;
    (*sheet)->rows = (Buffer){0};
    (*sheet)->next = NULL;
    (*sheet)->param_count = has_header ? first->param_count : 0;
    first->last = first->last->next = *sheet;
    return SEGOPS_OK;
}

int sheet_of_scope(Sheet *first, const Scope *scope, bool has_header, Sheet **sheet) {
    uint64_t key = 0;
    for (int i = 0; i < SCOPE_PARTS; i++)
        key = hash_string(key, scope->parts[i]);
    if (first->last && (*sheet = map_find(&first->scopes, key)))
        return SEGOPS_OK;
    TRY(add_sheet(first, has_header, sheet));
    map_insert(&first->scopes, &(*sheet)->node, key);
    for (int i = 0; i < SCOPE_PARTS; i++)
        if (!((*sheet)->scope.parts[i] = arena_string(first->arena, scope->parts[i])))
            return FAIL_MEMORY();
    return SEGOPS_OK;
}

int sheet_add_row(Sheet *sheet, size_t place, SheetRow **row) {
    const char **cells = arena_alloc(sheet->arena, (size_t)sheet->param_count, sizeof *cells);
    *row = (SheetRow *)(void *)buffer_extend(&sheet->rows, sizeof **row);
    if (!cells || !*row)
        return FAIL_MEMORY();
    **row = (SheetRow){.cells = cells, .value = NAN, .ms = NAN, .place = place};
    return SEGOPS_OK;
}

SheetRow *sheet_rows(const Sheet *sheet, size_t *count) {
    *count = sheet->rows.length / sizeof(SheetRow);
    return (SheetRow *)(void *)sheet->rows.data;
}

void sheet_free(Sheet *first) {
    for (Sheet *sheet = first; sheet; sheet = sheet->next)
        buffer_free(&sheet->rows);
    map_free(&first->scopes, NULL);
}

double time_unit_ms(const char *unit) {
    static const struct {
        const char *name;
        double ms;
    } units[] = {
        {"s", 1e3},         {"seconds", 1e3},       {"ms", 1},    {"milliseconds", 1},
        {"miliseconds", 1}, /* as Kernel Tuner writes it */
        {"us", 1e-3},       {"microseconds", 1e-3}, {"ns", 1e-6}, {"nanoseconds", 1e-6},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(unit, units[i].name) == 0)
            return units[i].ms;
    return 0;
}

bool text_means_failure(const char *text) {
    static const char *const words[] = {"",
                                        "-",
                                        "\u2013",
                                        "\u2014",
                                        "na",
                                        "n/a",
                                        "#n/a",
                                        "nan",
                                        "null",
                                        "none",
                                        "inf",
                                        "\\N",
                                        "infinity",
                                        "failed",
                                        "InvalidConfig",
                                        "ErrorConfig",
                                        "CompilationFailedConfig",
                                        "RuntimeFailedConfig"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}
