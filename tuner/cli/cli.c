#include "tuner/cli/cli.h"

#include "base/json.h"
#include "base/text.h"
#include "tuner/store/listing.h"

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

int cli_cache_path(const Cli *cli, Buffer *path) { return cache_path_or_default(cli->cache, path); }

void print_inert(const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        putchar(*at < ' ' || *at == 0x7f || is_c1_control ? '?' : *at);
        at += is_c1_control;
    }
}

void cli_notice(void *unused, const char *message) {
    (void)unused;
    fprintf(stderr, "segtune: %s\n", message);
}
