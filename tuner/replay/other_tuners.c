/* Reads the files that Kernel Tuner and KTT keep their own results in. */
#include "tuner/replay/json_sheet.h"

#include <string.h>

static int read_cache_line(Sheet *sheet, size_t place, const json_t *line) {
    SheetRow *row;
    TRY(sheet_add_values(sheet, place, line, &row));
    if (json_object_get(line, "__error__"))
        return SEGOPS_OK;
    return sheet_set_outcome(sheet, json_object_get(line, "time"), 1,
                             json_object_get(line, sheet->objective.name), row);
}

int sheet_read_kernel_tuner(Sheet *sheet, const json_t *root) {
    const json_t *names = json_object_get(root, "tune_params_keys");
    const json_t *objectives = json_object_get(root, "objective");
    const char *own =
        json_string_value(json_is_array(objectives) ? json_array_get(objectives, 0) : objectives);
    TRY(sheet_set_objective(sheet, own ? own : "time"));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: \"tune_params_keys\" must be names",
                        sheet->origin);
        TRY(sheet_add_param(sheet, 1, name));
    }
    json_t *lines = json_object_get(root, "cache"), *line;
    const char *key;
    size_t place = 0;
    json_object_foreach(lines, key, line) TRY(read_cache_line(sheet, ++place, line));
    return SEGOPS_OK;
}

/* KTT has a list of names and values. NULL if memory ran out. */
static json_t *configuration_of(const json_t *result) {
    const json_t *pairs = json_object_get(result, "Configuration");
    json_t *configuration = json_object();
    for (size_t i = 0; configuration && i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        json_t *value = json_object_get(pair, "Value");
        if (value && json_object_set(configuration, string_at(pair, "Name"), value) != 0) {
            json_decref(configuration);
            return NULL;
        }
    }
    return configuration;
}

int sheet_read_ktt(Sheet *sheet, const json_t *root) {
    const json_t *results = json_object_get(root, "Results");
    double unit_ms;
    TRY(sheet_set_objective(sheet, "time"));
    TRY(sheet_unit_ms(sheet, 1, string_at(json_object_get(root, "Metadata"), "TimeUnit"),
                      &unit_ms));
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        json_t *configuration = configuration_of(result);
        SheetRow *row = NULL;
        int error = configuration ? sheet_add_configuration(sheet, i + 1, configuration, &row)
                                  : FAIL_MEMORY();
        json_decref(configuration);
        TRY(error);
        if (strcmp(string_at(result, "Status"), "Ok") == 0)
            TRY(sheet_set_outcome(sheet, json_object_get(result, "TotalDuration"), unit_ms,
                                  json_object_get(result, sheet->objective.name), row));
    }
    return SEGOPS_OK;
}
