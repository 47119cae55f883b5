#include "tuner/inject/saved.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT_NAME "segtune launch"
#define MAX_REGION_BYTES (INT64_C(1) << 48)
enum { FORMAT_VERSION = 1 };

SavedPath saved_path(const char *folder, const char *name) {
    SavedPath path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

SavedPath region_path(const char *folder, int region, bool after) {
    char name[32];
    snprintf(name, sizeof name, "%d.%s", region, after ? "after" : "before");
    return saved_path(folder, name);
}

static json_t *json_of_sizes(const unsigned sizes[3]) {
    return json_pack("[iii]", sizes[0], sizes[1], sizes[2]);
}

static json_t *json_of_params(const SavedLaunch *launch) {
    json_t *list = json_array();
    for (int i = 0; i < launch->param_count; i++) {
        Buffer digits = {0};
        text_print_bytes(launch->params[i].bytes, (size_t)launch->params[i].count, &digits);
        json_array_append_new(list, json_string(buffer_text(&digits)));
        buffer_free(&digits);
    }
    return list;
}

static json_t *json_of_pointers(const SavedLaunch *launch) {
    json_t *list = json_array();
    for (const SavedPointer *it = launch->pointers; it < launch->pointers + launch->pointer_count;
         it++)
        json_array_append_new(list,
                              json_pack("{sisisisI}", "param", it->param, "at", it->at, "region",
                                        it->region, "offset", (json_int_t)it->offset));
    return list;
}

static json_t *json_of_regions(const SavedLaunch *launch) {
    json_t *list = json_array();
    for (const Region *it = launch->regions; it < launch->regions + launch->region_count; it++)
        json_array_append_new(list,
                              json_pack("{sIsIss*sbsbsbsb}", "address", (json_int_t)it->address,
                                        "bytes", (json_int_t)it->bytes, "variable", it->variable,
                                        "changed", it->is_changed, "cut", it->is_cut, "on_host",
                                        it->is_on_host, "holds_pointers", it->holds_pointers));
    return list;
}

int saved_write(const SavedLaunch *launch, const char *folder) {
    const Geometry *geometry = &launch->geometry;
    json_t *root =
        json_pack("{sssi sssoso sssisi sososo sisb sososo}", "format", FORMAT_NAME, "version",
                  FORMAT_VERSION, "symbol", launch->symbol, "binary", json_of_bytes(launch->binary),
                  "working_folder", json_of_bytes(launch->working_folder), "gpu", launch->gpu.name,
                  "cc", launch->gpu.cc, "sms", launch->gpu.sms, "grid",
                  json_of_sizes(geometry->grid), "block", json_of_sizes(geometry->block), "cluster",
                  json_of_sizes(geometry->cluster), "shared", geometry->shared_bytes, "cooperative",
                  geometry->cooperative, "params", json_of_params(launch), "pointers",
                  json_of_pointers(launch), "regions", json_of_regions(launch));
    char *text = json_dumps(root, JSON_INDENT(1));
    int error = text ? file_replace(saved_path(folder, LAUNCH_FILE).text, text, strlen(text))
                     : FAIL_MEMORY();
    free(text);
    json_decref(root);
    return error;
}

static int fail_damaged(const char *part) {
    return FAIL(SEGOPS_ERR_ARGUMENT, "the saved launch is damaged: %s", part);
}

static int keep_text(SavedLaunch *launch, const char **text) {
    return !*text || (*text = arena_string(&launch->arena, *text)) ? SEGOPS_OK : FAIL_MEMORY();
}

static int read_sizes(json_t *list, unsigned sizes[3]) {
    for (size_t i = 0; i < 3; i++) {
        json_int_t size = json_integer_value(json_array_get(list, i));
        if (size < 1 || size > INT32_MAX)
            return fail_damaged("a grid, block or cluster needs three sizes");
        sizes[i] = (unsigned)size;
    }
    return SEGOPS_OK;
}

static int read_param(json_t *item, SavedLaunch *launch) {
    Buffer bytes = {0};
    bool is_sound = json_is_string(item) && text_to_bytes(json_string_value(item), &bytes) &&
                    bytes.length && bytes.length <= MAX_PARAMETER_BYTES;
    char *kept = is_sound ? arena_copy(&launch->arena, bytes.data, bytes.length) : NULL;
    launch->params[launch->param_count++] = (SavedParam){kept, (int)bytes.length};
    buffer_free(&bytes);
    return kept ? SEGOPS_OK : fail_damaged("a parameter's bytes");
}

static int read_region(json_t *item, SavedLaunch *launch) {
    json_int_t address, bytes;
    int changed, cut, on_host, holds_pointers;
    const char *variable = NULL;
    if (json_unpack(item, "{sIsIs?ssbsbsbsb}", "address", &address, "bytes", &bytes, "variable",
                    &variable, "changed", &changed, "cut", &cut, "on_host", &on_host,
                    "holds_pointers", &holds_pointers) ||
        bytes < 1 || bytes > MAX_REGION_BYTES || address < 0 || address > INT64_MAX - bytes)
        return fail_damaged("a region");
    TRY(keep_text(launch, &variable));
    launch->regions[launch->region_count++] =
        (Region){address, bytes, variable, changed, cut, on_host, holds_pointers};
    return SEGOPS_OK;
}

static int read_pointer(json_t *item, SavedLaunch *launch) {
    int param, at, region;
    json_int_t offset;
    if (json_unpack(item, "{sisisisI}", "param", &param, "at", &at, "region", &region, "offset",
                    &offset) ||
        param < 0 || param >= launch->param_count || at < 0 ||
        at > launch->params[param].count - (int)sizeof(void *) || region < 0 ||
        region >= launch->region_count || launch->regions[region].variable || offset < 0 ||
        offset > launch->regions[region].bytes)
        return fail_damaged("a pointer");
    launch->pointers[launch->pointer_count++] = (SavedPointer){param, at, region, offset};
    return SEGOPS_OK;
}

static int read_list(json_t *root, const char *key, size_t limit,
                     int (*read)(json_t *, SavedLaunch *), SavedLaunch *launch) {
    json_t *list = json_object_get(root, key);
    if (!json_is_array(list) || json_array_size(list) > limit)
        return fail_damaged(key);
    for (size_t i = 0; i < json_array_size(list); i++)
        TRY(read(json_array_get(list, i), launch));
    return SEGOPS_OK;
}

static int read_version(json_t *root) {
    const char *format;
    int version;
    if (json_unpack(root, "{sssi}", "format", &format, "version", &version) ||
        strcmp(format, FORMAT_NAME) != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this is not a saved launch");
    if (version != FORMAT_VERSION)
        return FAIL(SEGOPS_ERR_ARGUMENT, "the launch has version %d, which needs a later segtune",
                    version);
    return SEGOPS_OK;
}

static int read_launch(json_t *root, SavedLaunch *launch) {
    TRY(read_version(root));
    Geometry *geometry = &launch->geometry;
    const char *gpu;
    int cc, sms, shared, cooperative;
    json_error_t fault;
    if (json_unpack_ex(root, &fault, 0, "{ssssss sssisi sisb}", "symbol", &launch->symbol, "binary",
                       &launch->binary, "working_folder", &launch->working_folder, "gpu", &gpu,
                       "cc", &cc, "sms", &sms, "shared", &shared, "cooperative", &cooperative))
        return fail_damaged(fault.text);
    if (shared < 0 || gpu_by_identity(gpu, cc, sms, &launch->gpu))
        return fail_damaged("its GPU or its shared memory");
    geometry->shared_bytes = (unsigned)shared;
    geometry->cooperative = cooperative;
    TRY(keep_text(launch, &launch->symbol));
    TRY(keep_text(launch, &launch->binary));
    TRY(keep_text(launch, &launch->working_folder));
    TRY(read_sizes(json_object_get(root, "grid"), geometry->grid));
    TRY(read_sizes(json_object_get(root, "block"), geometry->block));
    TRY(read_sizes(json_object_get(root, "cluster"), geometry->cluster));
    TRY(read_list(root, "params", CUBIN_MAX_PARAMS, read_param, launch));
    TRY(read_list(root, "regions", MAX_REGIONS, read_region, launch));
    return read_list(root, "pointers", MAX_POINTERS, read_pointer, launch);
}

int saved_parse(const char *text, size_t length, SavedLaunch *launch) {
    json_t *root;
    json_error_t fault;
    if (json_parse(text, length, 0, SEGOPS_ERR_ARGUMENT, &fault, &root))
        return FAIL(SEGOPS_ERR_ARGUMENT, LAUNCH_FILE ", line %d: %s", fault.line, fault.text);
    int error = read_launch(root, launch);
    json_decref(root);
    return error;
}

void saved_free(SavedLaunch *launch) {
    if (launch)
        arena_free(&launch->arena);
    free(launch);
}
