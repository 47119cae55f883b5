/* segtune prune: removes the records that the spaces at hand have outgrown. */
#include "tuner/cli/commands.h"
#include "tuner/manage/freshness.h"
#include "tuner/manage/listing.h"

typedef struct {
    SpaceSet spaces;
    Buffer path;
    json_t *pruned;
    size_t kept, unknown;
} Prune;

static bool judge(const Record *record, void *user) {
    Prune *prune = user;
    Freshness freshness = freshness_of(&prune->spaces, record);
    if (freshness != FRESHNESS_STALE && freshness != FRESHNESS_RETIRED) {
        prune->kept++;
        prune->unknown += freshness == FRESHNESS_UNKNOWN;
        return true;
    }
    json_array_append_new(prune->pruned,
                          json_pack("{ss ss ss ss}", "status", freshness_name(freshness), "op",
                                    record->op, "gpu", record->gpu, "bucket", record->bucket));
    return false;
}

static int prune_cache(Prune *prune, bool dry_run) {
    Listing listing;
    int error = listing_open(prune->path.data, &listing);
    for (size_t i = 0; !error && i < listing.count; i++)
        judge(&listing.records[i], prune);
    listing_close(&listing);
    if (error || dry_run || json_array_size(prune->pruned) == 0)
        return error;
    /* Judged again under the lock: a tuner may have replaced some meanwhile. */
    json_array_clear(prune->pruned);
    prune->kept = prune->unknown = 0;
    return cache_update(prune->path.data, &(CacheChange){.keep_record = judge, .user = prune});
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
    if (prune->unknown)
        printf("To judge the %zu record%s of other ops, name their spaces\n", prune->unknown,
               plural(prune->unknown));
}

int command_prune(const Cli *cli) {
    Prune prune = {.pruned = json_array()};
    int error = space_set_read(cli->operands, cli->operand_count, &prune.spaces);
    if (!error)
        error = cli_cache_path(cli, &prune.path);
    if (!error)
        error = prune_cache(&prune, cli->dry_run);
    if (!error && cli->json)
        cli_print_json(json_pack("{so sb sI sI sO}", "cache", json_of_bytes(prune.path.data),
                                 "dry_run", cli->dry_run, "kept", (json_int_t)prune.kept, "unknown",
                                 (json_int_t)prune.unknown, "pruned", prune.pruned));
    else if (!error)
        print_report(&prune, cli->dry_run);
    space_set_free(&prune.spaces);
    buffer_free(&prune.path);
    json_decref(prune.pruned);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
