/* segtune verify: checks each cache's checksum and decodes all its records. */
#include "tuner/cli/commands.h"
#include "tuner/store/listing.h"

static int count_contents(const char *path, size_t *records, size_t *blob_count) {
    Cache *cache;
    const Blob *blobs;
    TRY(cache_open(path, &cache));
    *blob_count = cache_blobs(cache, "", &blobs);
    int error = cache_verify(cache, records);
    cache_close(cache);
    return error;
}

static int verify_file(const Cli *cli, const char *path, json_t *files) {
    size_t records = 0, blobs = 0;
    int error = count_contents(path, &records, &blobs);
    json_t *file = json_pack("{so sb}", "path", json_of_bytes(path), "ok", !error);
    if (error) {
        fprintf(stderr, "segtune: %s\n", segops_last_error());
        json_object_set_new(file, "error", json_of_bytes(segops_last_error()));
    } else {
        json_object_set_new(file, "records", json_integer((json_int_t)records));
        json_object_set_new(file, "blobs", json_integer((json_int_t)blobs));
    }
    if (!error && !cli->json)
        printf("%s: ok, %zu record%s\n", path, records, plural(records));
    json_array_append_new(files, file);
    return error;
}

int command_verify(const Cli *cli) {
    json_t *files = json_array();
    int status = EXIT_DONE;
    for (int i = 0; i < cli->operand_count; i++) {
        int error = verify_file(cli, cli->operands[i], files);
        if (error && status != EXIT_FAILED)
            status = error == SEGOPS_ERR_NOT_FOUND ? EXIT_USAGE : EXIT_FAILED;
    }
    if (cli->json)
        cli_print_json(json_pack("{sb sO}", "ok", status == EXIT_DONE, "files", files));
    json_decref(files);
    return status;
}
