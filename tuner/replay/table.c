#include "tuner/replay/table.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "tuner/replay/gzip.h"
#include "tuner/replay/sheet.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_END = UINT16_MAX };

typedef struct {
    MapNode node; /* until they are sorted */
    const char *text;
    double number;
    uint16_t arrival;
} Spelling;

/* The distinct texts of one column. */
typedef struct {
    Spelling spellings[MAX_PARAM_VALUES];
    int count;
    _Atomic(MapNode *) heads[MAX_PARAM_VALUES];
    uint16_t positions[MAX_PARAM_VALUES]; /* of the value, by arrival */
} Spellings;

/* The text's arrival, or -1 if there are too many. */
static int find_spelling(Spellings *known, const char *text) {
    Map map = MAP_OVER(known->heads);
    uint64_t key = hash_string(0, text);
    Spelling *spelling = map_find(&map, key);
    while (spelling && strcmp(spelling->text, text) != 0)
        spelling = map_find_hidden(&spelling->node);
    if (!spelling && known->count < MAX_PARAM_VALUES) {
        spelling = &known->spellings[known->count];
        *spelling = (Spelling){.text = text, .arrival = (uint16_t)known->count++};
        map_insert(&map, &spelling->node, key);
    }
    return spelling ? spelling->arrival : -1;
}

static int by_number_then_text(const void *left, const void *right) {
    const Spelling *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return strcmp(a->text, b->text);
}

/* In a column of numbers, "16" and "16.0" are one value. */
static int sort_values(Spellings *known, Arena *arena, TimeTable *table, int param) {
    bool numeric = true;
    for (int i = 0; numeric && i < known->count; i++)
        numeric = text_to_real(known->spellings[i].text, &known->spellings[i].number);
    for (int i = 0; !numeric && i < known->count; i++)
        known->spellings[i].number = 0;
    qsort(known->spellings, (size_t)known->count, sizeof(Spelling), by_number_then_text);
    const char **values = arena_alloc(arena, (size_t)known->count, sizeof *values);
    double *numbers = arena_alloc(arena, (size_t)known->count, sizeof *numbers);
    if (!values || !numbers)
        return FAIL_MEMORY();
    int count = 0;
    for (int i = 0; i < known->count; i++) {
        const Spelling *spelling = &known->spellings[i];
        if (!numeric || count == 0 || spelling->number != numbers[count - 1]) {
            values[count] = arena_string(arena, spelling->text);
            if (!values[count])
                return FAIL_MEMORY();
            numbers[count++] = spelling->number;
        }
        known->positions[spelling->arrival] = (uint16_t)(count - 1);
    }
    table->values[param] = values;
    table->dimensions[param] = (Dimension){count, numeric ? numbers : NULL};
    return SEGOPS_OK;
}

/* Sets one parameter in `at`, which holds param_count + 1 entries for each row. */
static int index_column(const Sheet *sheet, int column, Spellings *known, Arena *arena,
                        TimeTable *table, uint16_t *at) {
    int param = 0;
    for (int i = 0; i < sheet->param_count; i++)
        param += strcmp(sheet->names[i], sheet->names[column]) < 0;
    table->names[param] = arena_string(arena, sheet->names[column]);
    if (!table->names[param])
        return FAIL_MEMORY();
    size_t count, stride = (size_t)sheet->param_count + 1;
    const SheetRow *rows = sheet_rows(sheet, &count);
    memset(known, 0, sizeof *known);
    for (size_t i = 0; i < count; i++) {
        int arrival = find_spelling(known, rows[i].cells[column]);
        if (arrival < 0)
            return SHEET_FAIL(
                sheet, rows[i].place,
                "'%.64s' has more than %d values; if it is no parameter, remove it or "
                "start its name with '" NOTE_PREFIX "'",
                sheet->names[column], MAX_PARAM_VALUES);
        at[i * stride + (size_t)param] = (uint16_t)arrival;
    }
    TRY(sort_values(known, arena, table, param));
    for (size_t i = 0; i < count; i++)
        at[i * stride + (size_t)param] = known->positions[at[i * stride + (size_t)param]];
    return SEGOPS_OK;
}

static int compare_values(const uint16_t *a, const uint16_t *b, int count) {
    for (int i = 0; i < count && a[i] != ROW_END; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

static int by_values_then_place(const void *left, const void *right) {
    const TableRow *a = left, *b = right;
    int order = compare_values(a->at, b->at, MAX_PARAMS);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static int sort_rows(const Sheet *sheet, TableRow *rows, size_t count, TimeTable *table) {
    qsort(rows, count, sizeof *rows, by_values_then_place);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        const TableRow *last = &rows[kept - 1];
        if (compare_values(last->at, rows[i].at, MAX_PARAMS) != 0)
            rows[kept++] = rows[i];
        else if (sheet->may_repeat && rows[i].cost < last->cost)
            rows[kept - 1] = rows[i];
        else if (!sheet->may_repeat && !same_outcome(last->value, rows[i].value))
            return SHEET_FAIL(sheet, rows[i].place,
                              "this configuration has another time at %s%s%zu; keep one of them",
                              sheet->origin, sheet->place_prefix, last->place);
    }
    table->rows = rows;
    table->row_count = kept;
    return SEGOPS_OK;
}

static int set_costs(const Sheet *sheet, TableRow *rows, size_t count, TimeTable *table) {
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, rows[i].value);
        most = fmax(most, rows[i].value);
    }
    if (least > most && !objective_is_time(sheet->objective))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has no result that gives '%.64s'", sheet->origin,
                    sheet->objective.name);
    table->has_ratios = least > 0;
    for (size_t i = 0; i < count; i++)
        rows[i].cost = isnan(rows[i].value)
                           ? INFINITY
                           : objective_cost(sheet->objective, rows[i].value, least, most);
    return SEGOPS_OK;
}

static int copy_names(const Sheet *sheet, Arena *arena, TimeTable *table) {
    table->objective = sheet->objective;
    bool copied = (table->objective.name = arena_string(arena, sheet->objective.name));
    for (int i = 0; copied && i < sheet->result_count; i++)
        copied = (table->result_names[table->result_count++] =
                      arena_string(arena, sheet->result_names[i]));
    for (int i = 0; copied && i < SCOPE_PARTS; i++)
        copied = (table->scope.parts[i] = arena_string(arena, sheet->scope.parts[i]));
    return copied ? SEGOPS_OK : FAIL_MEMORY();
}

static int index_sheet(const Sheet *sheet, Spellings *known, Arena *arena, TimeTable *table) {
    size_t count, stride = (size_t)sheet->param_count + 1;
    const SheetRow *given = sheet_rows(sheet, &count);
    if (count == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s holds no configuration", sheet->origin);
    TableRow *rows = arena_alloc(arena, count, sizeof *rows);
    uint16_t *at = arena_alloc(arena, count, stride * sizeof *at);
    if (!rows || !at)
        return FAIL_MEMORY();
    table->param_count = sheet->param_count;
    for (int column = 0; column < sheet->param_count; column++)
        TRY(index_column(sheet, column, known, arena, table, at));
    for (size_t i = 0; i < count; i++, at += stride) {
        at[sheet->param_count] = ROW_END;
        rows[i] = (TableRow){at, 0, given[i].value, given[i].ms, given[i].place};
    }
    TRY(set_costs(sheet, rows, count, table));
    TRY(copy_names(sheet, arena, table));
    return sort_rows(sheet, rows, count, table);
}

static int index_sheets(const Sheet *first, Arena *arena, TimeTable *table) {
    Spellings *known = arena_alloc(first->arena, 1, sizeof *known);
    if (!known)
        return FAIL_MEMORY();
    for (const Sheet *sheet = first; sheet; sheet = sheet->next, table = table->next) {
        TRY(index_sheet(sheet, known, arena, table));
        if (sheet->next && !(table->next = arena_alloc(arena, 1, sizeof *table)))
            return FAIL_MEMORY();
    }
    return SEGOPS_OK;
}

static int parse_sheet(Sheet *sheet, const char *text) {
    char first = text[strspn(text, " \t\n")];
    if (!first)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is empty", sheet->origin);
    const char *extension = strrchr(sheet->origin, '.');
    bool is_json = first == '{' || (extension && strcmp(extension, ".json") == 0);
    return is_json ? sheet_parse_json(sheet, text) : sheet_parse_csv(sheet, text);
}

static int decode(const char *origin, const void *bytes, size_t length, Buffer *text) {
    if (length >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is a workbook or an archive; save it as CSV", origin);
    if (!is_gzip(bytes, length))
        return text_decode(origin, bytes, length, text);
    Buffer unpacked = {0};
    int error = gzip_unpack(origin, bytes, length, MAX_TABLE_BYTES, &unpacked);
    if (!error)
        error = text_decode(origin, buffer_text(&unpacked), unpacked.length, text);
    buffer_free(&unpacked);
    return error;
}

int time_table_parse(const char *origin, const void *bytes, size_t length, const char *objective,
                     Arena *arena, TimeTable *table) {
    *table = (TimeTable){0};
    Arena cells = {0};
    Buffer text = {0};
    Sheet sheet = {.origin = origin, .arena = &cells, .wanted = objective, .scope = {{"", "", ""}}};
    int error = decode(origin, bytes, length, &text);
    if (!error)
        error = parse_sheet(&sheet, text.data);
    if (!error)
        error = index_sheets(&sheet, arena, table);
    sheet_free(&sheet);
    buffer_free(&text);
    arena_free(&cells);
    return error;
}

int time_table_read(const char *path, const char *objective, Arena *arena, TimeTable *table) {
    Buffer bytes = {0};
    int error = file_read(path, MAX_TABLE_BYTES, &bytes);
    if (error == SEGOPS_ERR_IO)
        error = SEGOPS_ERR_ARGUMENT; /* a folder, or too large: the input is at fault */
    if (!error)
        error = time_table_parse(path, bytes.data, bytes.length, objective, arena, table);
    buffer_free(&bytes);
    return error;
}

const TableRow *time_table_find(const TimeTable *table, const Config *config, int assigned) {
    for (size_t low = 0, high = table->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_values(table->rows[middle].at, config->at, assigned);
        if (order == 0)
            return &table->rows[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
