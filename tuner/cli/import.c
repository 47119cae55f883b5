/* segtune import: stores all the records of some texts, or none. */
#include "base/file.h"
#include "tuner/cli/commands.h"
#include "tuner/store/lines.h"
#include "tuner/store/listing.h"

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

typedef struct {
    LineReader reader;
    Buffer path;
    json_t *replaced; /* each with the stored record as `was`, and the imported one as `now` */
} Import;

static bool outlives_import(const Record *stored, void *user) {
    Import *import = user;
    const Record *successor = lines_find_successor(&import->reader, stored);
    json_t *was, *now;
    if (successor && record_compare(stored, successor) != 0) {
        record_to_json(stored, &was);
        record_to_json(successor, &now);
        json_array_append_new(import->replaced, json_pack("{so so}", "was", was, "now", now));
    }
    return !successor;
}

static void print_field(const char *before, const json_t *record, const char *key) {
    const char *text = json_string_value(json_object_get(record, key));
    fputs(*text ? before : "", stdout);
    print_inert(text);
}

static void print_winner(const char *label, const json_t *record) {
    const char *name;
    json_t *value;
    printf("\n  %s", label);
    json_object_foreach(json_object_get(record, "params"), name, value) {
        putchar(' ');
        print_inert(name);
        putchar('=');
        print_inert(json_string_value(value));
    }
    print_field(", of ", record, "date");
}

static void print_report(const Import *import, size_t count) {
    size_t replaced = json_array_size(import->replaced);
    for (size_t i = 0; i < replaced; i++) {
        const json_t *pair = json_array_get(import->replaced, i),
                     *was = json_object_get(pair, "was");
        print_field("replaced: ", was, "op");
        print_field(" on ", was, "gpu");
        print_field("  ", was, "bucket");
        print_winner("was", was);
        print_winner("now", json_object_get(pair, "now"));
        putchar('\n');
    }
    printf("Imported %zu record%s into %s", count, plural(count), import->path.data);
    if (replaced)
        printf(", replacing %zu", replaced);
    putchar('\n');
}

static int import_all(const Cli *cli, Import *import) {
    TRY(cli_cache_path(cli, &import->path));
    for (int i = 0; i < cli->operand_count; i++)
        TRY(read_text(&import->reader, cli->operands[i]));
    CacheChange change = {.keep_record = outlives_import, .user = import};
    size_t count = change.record_count = lines_records(&import->reader, &change.records);
    TRY(cache_update(import->path.data, &change));
    if (cli->json)
        cli_print_json(json_pack("{so sI sO}", "cache", json_of_bytes(import->path.data),
                                 "imported", (json_int_t)count, "replaced", import->replaced));
    else
        print_report(import, count);
    return SEGOPS_OK;
}

int command_import(const Cli *cli) {
    Import import = {.replaced = json_array()};
    int error = import_all(cli, &import);
    lines_free(&import.reader);
    buffer_free(&import.path);
    json_decref(import.replaced);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
