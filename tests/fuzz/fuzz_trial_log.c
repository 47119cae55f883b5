/* Any bytes read as a trial log, from which the exports and the report can be made. */
#include "base/file.h"
#include "tuner/report/export.h"
#include "tuner/report/page.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/fuzz-trials-XXXXXX";
static Buffer cache_path, log_path;

static void require(bool holds) {
    if (!holds)
        abort();
}

static void remove_folder(void) {
    unlink(log_path.data);
    rmdir(folder);
}

static void make_folder(void) {
    require(mkdtemp(folder) != NULL);
    buffer_printf(&cache_path, "%s/cache", folder);
    require(trial_log_path(buffer_text(&cache_path), &log_path) == SEGOPS_OK);
    atexit(remove_folder);
}

static void require_json(const char *start, const char *end) {
    json_t *value = json_loadb(start, (size_t)(end - start), 0, NULL);
    require(value != NULL);
    json_decref(value);
}

static void check_outputs(const Study *studies, size_t count) {
    Buffer text = {0};
    require(export_csv(studies, count, &text) != SEGOPS_ERR_MEMORY);
    buffer_clear(&text);
    require(export_t4(studies, count, &text) == SEGOPS_OK);
    require_json(text.data, text.data + text.length);
    buffer_clear(&text);
    size_t shown;
    require(page_write("fuzz", studies, count, &text, &shown) == SEGOPS_OK);
    const char *data = strstr(text.data, "{\"about\"");
    require_json(data, strchr(data, '<')); /* no name can end the script early */
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!cache_path.data)
        make_folder();
    Arena arena = {0};
    Study *studies;
    size_t count;
    require(file_replace(log_path.data, data, size) == SEGOPS_OK);
    require(studies_gather(cache_path.data, NULL, 0, &arena, &studies, &count) == SEGOPS_OK);
    if (count > 0)
        check_outputs(studies, count);
    arena_free(&arena);
    return 0;
}
