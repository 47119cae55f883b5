/* segtune import: stores all the records of some texts, or none. */
#include "base/file.h"
#include "tuner/cli/commands.h"
#include "tuner/manage/lines.h"
#include "tuner/manage/listing.h"

#include <string.h>

enum { MOST_TEXT_BYTES = 192 << 20 }; /* some 300,000 records */

static bool is_cache(const Buffer *bytes) {
    Cache *cache;
    bool opens = cache_open_memory(bytes->data, bytes->length, &cache) == SEGOPS_OK;
    cache_close(cache);
    return opens;
}

static int read_text(LineReader *reader, const char *path) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *origin = is_stdin ? "standard input" : path;
    Buffer bytes = {0};
    int error = file_read(is_stdin ? "/dev/stdin" : path, MOST_TEXT_BYTES, &bytes);
    if (error == SEGOPS_ERR_IO)
        error = SEGOPS_ERR_ARGUMENT;
    if (!error && is_cache(&bytes))
        error = FAIL(SEGOPS_ERR_ARGUMENT, "%s is a cache, not text; use segtune merge", origin);
    if (!error)
        error = lines_read(reader, origin, bytes.data, bytes.length);
    buffer_free(&bytes);
    return error;
}

static int import(const Cli *cli, LineReader *reader, Buffer *path) {
    TRY(cli_cache_path(cli, path));
    for (int i = 0; i < cli->operand_count; i++)
        TRY(read_text(reader, cli->operands[i]));
    CacheChange change = {0};
    size_t count = change.record_count = lines_records(reader, &change.records);
    TRY(cache_update(path->data, &change));
    if (cli->json)
        cli_print_json(json_pack("{so sI}", "cache", json_of_bytes(path->data), "imported",
                                 (json_int_t)count));
    else
        printf("Imported %zu record%s into %s\n", count, plural(count), path->data);
    return SEGOPS_OK;
}

int command_import(const Cli *cli) {
    LineReader reader = {0};
    Buffer path = {0};
    int error = import(cli, &reader, &path);
    lines_free(&reader);
    buffer_free(&path);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
