/* segtune explain: which configuration a call gets, and why. It asks the library itself. */
#include "runtime/serve/explain.h"
#include "tuner/cli/commands.h"
#include "tuner/store/listing.h"

#include <string.h>
#include <unistd.h>

/* A GPU that some record was tuned on; with `name` NULL, the first such of the op. */
static bool find_recorded_gpu(const segops_op *op, const char *name, Gpu *gpu) {
    Arena arena = {0};
    bool found = false;
    for (int layer = 0; layer < op->handle->layer_count && !found; layer++) {
        const Cache *cache = op->handle->layers[layer].cache;
        Record *records;
        size_t count = 0;
        if (!cache || cache_records(cache, op->op->name, &arena, &records, &count))
            continue;
        for (size_t i = 0; i < count && !found; i++)
            found = (!name || strcasecmp(name, records[i].gpu) == 0) &&
                    !gpu_by_record(records[i].gpu, records[i].cc, records[i].sms, records[i].limits,
                                   gpu);
    }
    arena_free(&arena);
    return found;
}

static int choose_gpu(const Cli *cli, const segops_op *op, Gpu *gpu) {
    if (cli->gpu)
        return !gpu_by_name(cli->gpu, gpu) || find_recorded_gpu(op, cli->gpu, gpu)
                   ? SEGOPS_OK
                   : SEGOPS_ERR_NOT_FOUND;
    if (!gpu_query(0, gpu))
        return SEGOPS_OK;
    fprintf(stderr, "segtune: %s; ", segops_last_error());
    if (!find_recorded_gpu(op, NULL, gpu))
        TRY(gpu_by_name("h100", gpu));
    fprintf(stderr, "explaining for %s (see --gpu)\n", gpu->name);
    return SEGOPS_OK;
}

static void print_fields(const char *label, const json_t *object) {
    const char *key;
    json_t *value;
    printf("%-12s", label);
    json_object_foreach((json_t *)object, key, value) {
        printf(" %s=", key);
        if (json_is_string(value))
            print_inert(json_string_value(value));
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
    }
    printf("\n");
}

static void print_explanation(const json_t *explanation) {
    print_inert(json_string_value(json_object_get(explanation, "summary")));
    printf("\n%-12s %s\n", "gpu", json_string_value(json_object_get(explanation, "gpu")));
    printf("%-12s %s\n", "bucket", json_string_value(json_object_get(explanation, "bucket")));
    static const struct {
        const char *key, *label;
    } parts[] = {{"steps", "step"},
                 {"record", "record"},
                 {"passed_over", "passed over"},
                 {"unusable_records", "unusable"},
                 {"caches", "cache"}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const json_t *part = json_object_get(explanation, parts[i].key);
        if (json_is_object(part))
            print_fields(parts[i].label, part);
        for (size_t item = 0; item < json_array_size(part); item++)
            print_fields(parts[i].label, json_array_get(part, item));
    }
}

static int explain(const Cli *cli, segops *handle, Buffer *shape_text) {
    segops_op *op;
    Gpu gpu;
    TRY(segops_find(handle, cli->operands[0], &op));
    TRY(choose_gpu(cli, op, &gpu));
    for (int i = 1; i < cli->operand_count; i++)
        buffer_printf(shape_text, "%s%s", i > 1 ? "," : "", cli->operands[i]);
    Env env = {.gpu = &gpu};
    TRY(shape_parse(op->op, buffer_text(shape_text), &env));
    Shape shape = shape_of(op->op, &env);
    json_t *explanation;
    TRY(explain_call(op, &gpu, NULL, shape.at, (size_t)op->op->call_axis_count, &explanation));
    if (cli->json)
        cli_print_json(json_incref(explanation));
    else
        print_explanation(explanation);
    json_decref(explanation);
    return SEGOPS_OK;
}

int command_explain(const Cli *cli) {
    segops_options options = SEGOPS_INIT(segops_options);
    const char *spaces[] = {cli->space, NULL}, *caches[] = {cli->cache, NULL};
    /* A name without a dot that is no file is a shipped space, which every handle has. */
    bool is_shipped = cli->space && !strchr(cli->space, '.') && access(cli->space, F_OK) != 0;
    options.spaces = is_shipped ? NULL : spaces;
    options.caches = cli->cache ? caches : NULL;
    segops *handle = NULL;
    Buffer shape_text = {0};
    int error = segops_open(&options, &handle);
    if (!error)
        error = explain(cli, handle, &shape_text);
    int status = error ? cli_fail(cli, error) : EXIT_DONE;
    buffer_free(&shape_text);
    segops_close(handle);
    return status;
}
