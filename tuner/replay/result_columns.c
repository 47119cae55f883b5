/* Tells other results, such as GB/s, from parameters by their values alone. Searching over a result
 * would give the time away. */
#include "base/hash.h"
#include "base/text.h"
#include "tuner/replay/sheet.h"

#include <math.h>
#include <stdlib.h>

enum { MANY_VALUES = 32 };

typedef struct {
    uint64_t hash;
    double value;
} RowHash;

static int by_hash(const void *left, const void *right) {
    const RowHash *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

/* Hashes and sorts the rows by these columns, a bit for each. Returns how many differ there. */
static size_t count_distinct(const Sheet *sheet, uint64_t columns, RowHash *hashes) {
    size_t count, distinct = 0;
    const SheetRow *rows = sheet_rows(sheet, &count);
    for (size_t i = 0; i < count; i++) {
        hashes[i] = (RowHash){0, rows[i].value};
        for (int column = 0; column < sheet->param_count; column++)
            if (columns >> column & 1)
                hashes[i].hash = hash_string(hashes[i].hash, rows[i].cells[column]);
    }
    qsort(hashes, count, sizeof *hashes, by_hash);
    for (size_t i = 0; i < count; i++)
        distinct += i == 0 || hashes[i].hash != hashes[i - 1].hash;
    return distinct;
}

static bool tell_rows_apart(const Sheet *sheet, uint64_t columns, RowHash *hashes) {
    size_t count;
    sheet_rows(sheet, &count);
    count_distinct(sheet, columns, hashes);
    for (size_t i = 1; i < count; i++)
        if (hashes[i].hash == hashes[i - 1].hash &&
            !same_outcome(hashes[i].value, hashes[i - 1].value))
            return false;
    return true;
}

typedef enum { LIKE_PARAMETER, PERHAPS_RESULT, LIKE_RESULT } Likeness;

/* A parameter has a value in every row, and takes each of its values many times. */
static Likeness likeness_of(const Sheet *sheet, int column, RowHash *hashes) {
    size_t count, timed = 0;
    const SheetRow *rows = sheet_rows(sheet, &count);
    bool has_fraction = false;
    for (size_t i = 0; i < count; i++) {
        double number;
        if (!*rows[i].cells[column])
            return LIKE_RESULT;
        has_fraction |= text_to_real(rows[i].cells[column], &number) && number != floor(number);
        timed += !isnan(rows[i].value);
    }
    size_t distinct = count_distinct(sheet, UINT64_C(1) << column, hashes);
    if (distinct < 3 || 2 * distinct <= timed)
        return distinct > MAX_PARAM_VALUES ? PERHAPS_RESULT : LIKE_PARAMETER;
    return has_fraction ? LIKE_RESULT : distinct >= MANY_VALUES ? PERHAPS_RESULT : LIKE_PARAMETER;
}

static void remove_columns(Sheet *sheet, uint64_t columns) {
    size_t count;
    SheetRow *rows = sheet_rows(sheet, &count);
    int kept = 0;
    for (int column = 0; column < sheet->param_count; column++) {
        if (columns >> column & 1)
            continue;
        for (size_t i = 0; i < count; i++)
            rows[i].cells[kept] = rows[i].cells[column];
        sheet->names[kept++] = sheet->names[column];
    }
    sheet->param_count = kept;
}

int sheet_remove_results(Sheet *sheet) {
    size_t count;
    sheet_rows(sheet, &count);
    RowHash *hashes = arena_alloc(sheet->arena, count + 1, sizeof *hashes);
    if (!hashes)
        return FAIL_MEMORY();
    uint64_t columns[LIKE_RESULT + 1] = {0};
    for (int column = 0; column < sheet->param_count; column++)
        columns[likeness_of(sheet, column, hashes)] |= UINT64_C(1) << column;
    uint64_t kept = columns[LIKE_PARAMETER];
    if (!kept || !tell_rows_apart(sheet, kept, hashes))
        kept |= columns[PERHAPS_RESULT];
    if (!kept || !tell_rows_apart(sheet, kept, hashes))
        return SEGOPS_OK;
    for (int column = 0; column < sheet->param_count; column++)
        if (!(kept >> column & 1))
            sheet->result_names[sheet->result_count++] = sheet->names[column];
    remove_columns(sheet, ~kept);
    return SEGOPS_OK;
}

void sheet_remove_empty(Sheet *sheet) {
    size_t count;
    const SheetRow *rows = sheet_rows(sheet, &count);
    uint64_t filled = 0;
    for (size_t i = 0; i < count; i++)
        for (int column = 0; column < sheet->param_count; column++)
            filled |= (uint64_t)(*rows[i].cells[column] != '\0') << column;
    remove_columns(sheet, ~filled);
}
