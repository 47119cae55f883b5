#include "tuner/cli/winners.h"

#include "tuner/cli/cli.h"
#include "tuner/store/listing.h"

#include <stdlib.h>
#include <string.h>

enum { WIDEST_BUCKET = 100 };

static int compare_tables(const Record *a, const Record *b) {
    int order = strcmp(a->gpu, b->gpu);
    order = order ? order : a->cc - b->cc;
    order = order ? order : a->sms - b->sms;
    order = order ? order : strcmp(a->op, b->op);
    return order ? order : (a->project > b->project) - (a->project < b->project);
}

static int by_table_then_bucket(const void *left, const void *right) {
    const Record *a = left, *b = right;
    int order = compare_tables(a, b);
    order = order ? order : a->exact - b->exact;
    return order ? order : strverscmp(a->bucket, b->bucket);
}

static const char *bucket_label(const Record *record) {
    return *record->bucket ? record->bucket : "(all shapes)";
}

static void print_ratio(double over, double under, int decimals) {
    if (over > 0 && under > 0)
        printf(" %10.*f", decimals, over / under);
    else
        printf(" %10s", "-");
}

static void print_note(const char *note) {
    printf(" [");
    print_inert(note);
    putchar(']');
}

static void print_notes(const Record *record, Freshness freshness) {
    if (freshness != FRESHNESS_FRESH && freshness != FRESHNESS_UNKNOWN)
        print_note(freshness_name(freshness));
    if (record->exact)
        print_note("exact shape");
    const char *const notes[][2] = {{record->timer, "cupti"},
                                    {record->objective, "time"},
                                    {record->l2, "cold"},
                                    {record->launch, "eager"},
                                    {record->warning, ""}};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (*notes[i][0] && strcmp(notes[i][0], notes[i][1]) != 0) /* only what is unusual */
            print_note(notes[i][0]);
}

static void print_row(const Record *record, int bucket_width, Freshness freshness) {
    int padding = bucket_width - (int)strnlen(bucket_label(record), (size_t)bucket_width);
    printf("  ");
    print_inert(bucket_label(record));
    printf("%*s", padding, "");
    print_ratio(record->time_us, 1, 2);
    print_ratio((double)record->bytes, record->time_us * 1e3, 0);
    print_ratio(record->default_us, record->time_us, 2);
    putchar(' ');
    for (size_t i = 0; i < record->param_count; i++) {
        putchar(' ');
        print_inert(record->params[i].name);
        putchar('=');
        print_inert(record->params[i].value);
    }
    print_notes(record, freshness);
    putchar('\n');
}

static void print_table(const Cache *cache, const Record *records, size_t count,
                        const Projects *projects) {
    size_t width = strlen("bucket");
    for (size_t i = 0; i < count; i++) {
        size_t length = strnlen(bucket_label(&records[i]), WIDEST_BUCKET);
        width = length > width ? length : width;
    }
    putchar('\n');
    print_inert(records->op);
    printf(" on ");
    print_inert(records->gpu);
    printf(" (sm_%d, %d SMs)", records->cc, records->sms);
    const char *origin = origin_noted(cache, records->op, records->project);
    if (origin && *origin == '/') {
        printf(", from ");
        print_inert(origin);
    }
    printf("\n  %-*s %10s %10s %10s  winner\n", (int)width, "bucket", "us", "GB/s", "vs default");
    for (size_t i = 0; i < count; i++)
        print_row(&records[i], (int)width, freshness_of(projects, &records[i]));
}

void winners_print(const Cache *cache, Record *records, size_t count, const Projects *projects) {
    qsort(records, count, sizeof *records, by_table_then_bucket);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_tables(&records[first], &records[end]) == 0)
            end++;
        print_table(cache, records + first, end - first, projects);
    }
}
