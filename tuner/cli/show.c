/* segtune show: the winners in one cache, or in every layer. */
#include "tuner/cli/commands.h"
#include "tuner/cli/winners.h"
#include "tuner/store/listing.h"

#include <string.h>

typedef struct {
    const Cli *cli;
    SpaceList spaces;
    Projects projects; /* of the file at hand */
    json_t *records, *files;
    int status;
} Show;

static int add_records(Show *show, const Listing *listing, json_t *file) {
    for (size_t i = 0; i < listing->count; i++) {
        Freshness freshness = freshness_of(&show->projects, &listing->records[i]);
        json_t *record;
        TRY(record_to_json(&listing->records[i], &record));
        json_object_set(record, "file", file);
        json_object_set_new(record, "status", json_string(freshness_name(freshness)));
        if (json_array_append_new(show->records, record) != 0)
            return FAIL_MEMORY();
    }
    return SEGOPS_OK;
}

static int show_listing(Show *show, const char *path, const Listing *listing) {
    json_t *file = json_of_bytes(path);
    if (json_array_append_new(show->files, json_pack("{so sI}", "path", file, "records",
                                                     (json_int_t)listing->count)) != 0)
        return FAIL_MEMORY();
    if (show->cli->json)
        return add_records(show, listing, file);
    printf("%s%s: %zu record%s\n", json_array_size(show->files) > 1 ? "\n" : "", path,
           listing->count, plural(listing->count));
    winners_print(listing->cache, listing->records, listing->count, &show->projects);
    return SEGOPS_OK;
}

static int show_file(Show *show, const char *path) {
    Listing listing;
    int error = listing_open(path, &listing);
    if (!error)
        error = projects_find(&show->spaces, listing.cache, path, &show->projects);
    if (!error)
        error = show_listing(show, path, &listing);
    projects_free(&show->projects);
    listing_close(&listing);
    return error;
}

/* Like the runtime, goes on past a layer that is missing or unreadable. */
static void show_layer(Show *show, const char *path) {
    int error = show_file(show, path);
    if (!error || error == SEGOPS_ERR_NOT_FOUND)
        return;
    fprintf(stderr, "segtune: %s\n", segops_last_error());
    json_array_append_new(show->files, json_pack("{so so}", "path", json_of_bytes(path), "error",
                                                 json_of_bytes(segops_last_error())));
    show->status = EXIT_FAILED;
}

static int show_layers(Show *show) {
    Buffer paths = {0};
    int error = cache_layer_paths(&paths);
    for (size_t at = 0; !error && at < paths.length; at += strlen(paths.data + at) + 1)
        show_layer(show, paths.data + at);
    if (!error && !show->cli->json && json_array_size(show->files) == 0)
        puts("There is no cache yet. Make one with: segtune --space histogram");
    buffer_free(&paths);
    return error;
}

int command_show(const Cli *cli) {
    Show show = {.cli = cli, .records = json_array(), .files = json_array()};
    int error = spaces_add_all_shipped(&show.spaces);
    if (!error)
        error = cli->cache ? show_file(&show, cli->cache) : show_layers(&show);
    if (!error && cli->json)
        cli_print_json(json_pack("{sO sO}", "files", show.files, "records", show.records));
    spaces_free(&show.spaces);
    json_decref(show.records);
    json_decref(show.files);
    return error ? cli_fail(cli, error) : show.status;
}
