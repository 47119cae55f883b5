#include "tuner/cli/cli.h"

#include "base/json.h"
#include "base/text.h"
#include "cache/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int cli_fail(const Cli *cli, int error) {
    fprintf(stderr, "segtune: %s\n", segops_last_error());
    if (cli->json)
        cli_print_json(json_pack("{so}", "error", json_of_bytes(segops_last_error())));
    bool bad_input =
        error == SEGOPS_ERR_ARGUMENT || error == SEGOPS_ERR_SPACE || error == SEGOPS_ERR_NOT_FOUND;
    return bad_input ? EXIT_USAGE : EXIT_FAILED;
}

void cli_print_json(json_t *object) {
    json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(object);
}

int cli_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value) {
    if (!text_to_int(text, value) || *value < min || *value > max)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option,
                    min, max, text);
    return SEGOPS_OK;
}

int cli_cache_path(const Cli *cli, Buffer *path) {
    if (!cli->cache)
        return cache_default_path(path);
    buffer_printf(path, "%s", cli->cache);
    return buffer_check(path);
}

int cli_read_space(const char *name, bool missing_source_ok, Space **space) {
    SpaceOptions options = {.missing_source_ok = missing_source_ok};
    char shipped[MAX_NAME_BYTES * 2];
    snprintf(shipped, sizeof shipped, "spaces/%s.yaml", name);
    for (size_t i = 0; i < shipped_files.count; i++)
        if (strcmp(shipped_files.files[i].path, shipped) == 0) {
            options.bundle = &shipped_files;
            return space_read(shipped, &options, space);
        }
    return space_read(name, &options, space);
}
