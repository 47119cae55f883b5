/* segtune prune: removes the records, trials and binaries that the spaces at hand have outgrown. */
#include "runtime/compile/compile.h"
#include "tuner/cli/commands.h"
#include "tuner/store/dead_trials.h"

typedef struct {
    SpaceList spaces;
    Projects projects;
    Buffer path;
    json_t *pruned;
    size_t kept, unknown, trials, binaries, binary_bytes;
} Prune;

static bool judge(const Record *record, void *user) {
    Prune *prune = user;
    Freshness freshness = freshness_of(&prune->projects, record);
    if (!freshness_is_outgrown(freshness)) {
        prune->kept++;
        prune->unknown += freshness == FRESHNESS_UNKNOWN;
        return true;
    }
    json_array_append_new(prune->pruned,
                          json_pack("{ss ss ss ss}", "status", freshness_name(freshness), "op",
                                    record->op, "gpu", record->gpu, "bucket", record->bucket));
    return false;
}

static int prune_records(Prune *prune, const Listing *listing, bool dry_run) {
    for (size_t i = 0; i < listing->count; i++)
        judge(&listing->records[i], prune);
    if (dry_run || json_array_size(prune->pruned) == 0)
        return SEGOPS_OK;
    /* Judged again under the lock: a tuner may have replaced some meanwhile. */
    json_array_clear(prune->pruned);
    prune->kept = prune->unknown = 0;
    return cache_update(prune->path.data, &(CacheChange){.keep_record = judge, .user = prune});
}

static int prune_all(const Cli *cli, Prune *prune, Listing *listing) {
    TRY(spaces_add_all_shipped(&prune->spaces));
    for (int i = 0; i < cli->operand_count; i++)
        TRY(spaces_add(&prune->spaces, cli->operands[i]));
    TRY(cli_cache_path(cli, &prune->path));
    const char *path = prune->path.data;
    TRY(listing_open(path, listing));
    TRY(projects_find(&prune->spaces, listing->cache, path, &prune->projects));
    TRY(prune_records(prune, listing, cli->dry_run));
    TRY(dead_trials_remove(path, listing, &prune->projects, cli->dry_run, &prune->trials));
    return binaries_prune(cli->dry_run, &prune->binaries, &prune->binary_bytes);
}

static void print_report(const Prune *prune, bool dry_run) {
    static const char *const pieces[][2] = {
        {"status", ": "}, {"op", " on "}, {"gpu", "  "}, {"bucket", "\n"}};
    size_t count = json_array_size(prune->pruned);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < COUNT_OF(pieces); j++) {
            const json_t *record = json_array_get(prune->pruned, i);
            print_inert(json_string_value(json_object_get(record, pieces[j][0])));
            fputs(pieces[j][1], stdout);
        }
    printf("%s %zu record%s from %s, leaving %zu\n", dry_run ? "Would remove" : "Removed", count,
           plural(count), prune->path.data, prune->kept);
    if (prune->trials || prune->binaries)
        printf("%s %zu dead trial%s and %zu binar%s of %zu KiB\n",
               dry_run ? "Would remove" : "Removed", prune->trials, plural(prune->trials),
               prune->binaries, prune->binaries == 1 ? "y" : "ies", prune->binary_bytes >> 10);
    if (prune->unknown)
        printf("To judge the %zu record%s of other ops, name their spaces\n", prune->unknown,
               plural(prune->unknown));
}

int command_prune(const Cli *cli) {
    Prune prune = {.pruned = json_array()};
    Listing listing = {0};
    int error = prune_all(cli, &prune, &listing);
    if (!error && cli->json)
        cli_print_json(json_pack("{so sb sI sI sO sI sI}", "cache", json_of_bytes(prune.path.data),
                                 "dry_run", cli->dry_run, "kept", (json_int_t)prune.kept, "unknown",
                                 (json_int_t)prune.unknown, "pruned", prune.pruned, "trials",
                                 (json_int_t)prune.trials, "binaries", (json_int_t)prune.binaries));
    else if (!error)
        print_report(&prune, cli->dry_run);
    listing_close(&listing);
    projects_free(&prune.projects);
    spaces_free(&prune.spaces);
    buffer_free(&prune.path);
    json_decref(prune.pruned);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
