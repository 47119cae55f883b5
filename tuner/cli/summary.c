#include "tuner/cli/summary.h"

#include <math.h>
#include <string.h>

/* 0 where it is null or absent. */
static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static bool have_same(const json_t *a, const json_t *b, const char *key) {
    return strcmp(text_at(a, key), text_at(b, key)) == 0;
}

static bool share_table(const json_t *a, const json_t *b) {
    return have_same(a, b, "op") && have_same(a, b, "gpu");
}

static void print_ratio(double ratio) {
    if (ratio > 0)
        printf(" %8.2fx", ratio);
    else
        printf(" %9s", "-");
}

static void print_time(double us) {
    if (us > 0)
        printf(" %9.1f", us);
    else
        printf(" %9s", "-");
}

typedef struct {
    int width; /* of the first */
    bool energy, flops;
} Columns;

void resources_print(const json_t *record, int indent) {
    if (number_at(record, "registers") > 0)
        printf("%*s %.0f registers, %.0f bytes spilled or local, %.0f of shared memory, %.0f%% "
               "occupancy\n",
               indent, "", number_at(record, "registers"), number_at(record, "local_bytes"),
               number_at(record, "shared_bytes"), 100 * number_at(record, "occupancy"));
}

static void print_row(const json_t *bucket, Columns columns) {
    const json_t *record = json_object_get(bucket, "record");
    const char *key = text_at(bucket, "bucket"), *status = text_at(bucket, "status"),
               *note = text_at(bucket, "note");
    printf("%-*s", columns.width, *key ? key : "(all)");
    if (!record) {
        printf(" %s: %s\n", status, note);
        return;
    }
    printf(" %9.1f", number_at(bucket, "time_us"));
    print_time(number_at(record, "gpu_us"));
    print_time(number_at(record, "host_us"));
    printf(" %7.0f", number_at(bucket, "gb_per_s"));
    if (columns.flops)
        printf(" %9.0f", number_at(bucket, "gflop_per_s"));
    if (columns.energy)
        printf(" %9.3f", 1e3 * number_at(record, "joules"));
    print_ratio(number_at(bucket, "over_default"));
    print_ratio(number_at(bucket, "over_baseline"));
    printf("  %s%s", text_at(bucket, "winner"), strcmp(status, "fresh") == 0 ? " (fresh)" : "");
    if (number_at(bucket, "largest_error") > 0)
        printf(" (error %.2g)", number_at(bucket, "largest_error"));
    if (*text_at(record, "warning")) {
        printf(" (GPU was ");
        print_inert(text_at(record, "warning"));
        printf(")");
    }
    printf("%s%s\n", *note ? "\n  regression: " : "", note);
    resources_print(record, columns.width + 2);
}

/* The table of the op and GPU that `first` is of. */
static void print_table(const json_t *buckets, const json_t *first) {
    size_t i, width = strlen("bucket");
    const json_t *bucket;
    bool energy = false, flops = false;
    double error = -1;
    json_array_foreach(buckets, i, bucket) {
        if (!share_table(bucket, first))
            continue;
        width =
            strlen(text_at(bucket, "bucket")) > width ? strlen(text_at(bucket, "bucket")) : width;
        energy |= number_at(json_object_get(bucket, "record"), "joules") > 0;
        flops |= number_at(bucket, "gflop_per_s") > 0;
        if (json_is_number(json_object_get(bucket, "largest_error")))
            error = fmax(error, number_at(bucket, "largest_error"));
    }
    printf("\n%s on %s\n%-*s %9s %9s %9s %7s%s%s %9s %9s  winner\n", text_at(first, "op"),
           text_at(first, "gpu"), (int)width, "bucket", "us", "GPU us", "host us", "GB/s",
           flops ? "   GFLOP/s" : "", energy ? "        mJ" : "", "/default", "/baseline");
    json_array_foreach(buckets, i, bucket) {
        if (share_table(bucket, first))
            print_row(bucket, (Columns){(int)width, energy, flops});
    }
    if (error >= 0)
        printf("Largest error of a winner, relative to the output's scale: %.2g\n", error);
    if (json_is_false(json_object_get(first, "has_reference")))
        printf("%s has no reference: candidates were checked against its default configuration.\n",
               text_at(first, "op"));
}

/* One GPU's buckets stand together, but a workload mixes its ops. */
static void print_tables(const json_t *result) {
    const json_t *buckets = json_object_get(result, "buckets"), *bucket;
    size_t i;
    json_array_foreach(buckets, i, bucket) {
        size_t earlier = i;
        while (earlier > 0 && !share_table(json_array_get(buckets, earlier - 1), bucket))
            earlier--;
        if (earlier == 0)
            print_table(buckets, bucket);
        if (!have_same(bucket, json_array_get(buckets, i + 1), "gpu"))
            rejections_print(result, text_at(bucket, "gpu"));
    }
}

static void print_totals(const segtune_options *options, const json_t *result) {
    printf("\nBuckets: %.0f tuned, %.0f fresh, %.0f skipped, %.0f failed.",
           number_at(result, "tuned"), number_at(result, "fresh"), number_at(result, "skipped"),
           number_at(result, "failed"));
    if (number_at(result, "regressed") > 0)
        printf(" Regressions: %.0f.", number_at(result, "regressed"));
    printf(" %.0f trials in %.1f s", number_at(result, "trials"), number_at(result, "seconds"));
    bool is_energy = options->objective && strcmp(options->objective, "energy") == 0;
    bool in_graph = options->launch && strcmp(options->launch, "graph") == 0;
    const char *l2 = options->refresh ? "as it was"
                     : options->l2    ? options->l2
                     : is_energy      ? "warm"
                                      : "cold";
    if (options->replay)
        printf(", replayed from a log");
    else if (number_at(result, "trials") > 0)
        printf(", timed by %s with L2 %s%s.\nMeasuring took %.1f s, beside %.0f compiles of %.1f s "
               "in all; %.0f binaries came from the disk",
               text_at(result, "timer"), l2, in_graph ? ", as in a graph" : "",
               number_at(result, "measuring_seconds"), number_at(result, "compiles"),
               number_at(result, "compile_seconds"), number_at(result, "binaries_reused"));
    printf(".\nCache: %s\n", text_at(result, "cache"));
}

void summary_print(const segtune_options *options, const char *json) {
    json_t *result = json_loads(json, 0, NULL), *bucket;
    size_t i, disturbed = 0;
    print_tables(result);
    print_totals(options, result);
    json_array_foreach(json_object_get(result, "buckets"), i, bucket) {
        disturbed += *text_at(json_object_get(bucket, "record"), "warning") != 0;
    }
    if (disturbed)
        printf(
            "The GPU was disturbed for %zu bucket%s: when it is idle, tune again with --force.\n",
            disturbed, plural(disturbed));
    if (options->shard)
        printf("This is shard %s; segtune merge joins the shards.\n", text_at(result, "shard"));
    json_decref(result);
}
