/* segtune report: a cache and its trials as one HTML page. */
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"
#include "tuner/report/page.h"
#include "tuner/store/listing.h"

#include <string.h>

static void print_outcome(const Cli *cli, const Study *studies, size_t count, size_t shown,
                          size_t bytes) {
    size_t trials = 0;
    for (size_t i = 0; i < count; i++)
        trials += studies[i].trial_count;
    if (cli->json)
        cli_print_json(json_pack("{so sI sI sI sI}", "output", json_of_bytes(cli->output),
                                 "buckets", (json_int_t)count, "shown", (json_int_t)shown, "trials",
                                 (json_int_t)trials, "bytes", (json_int_t)bytes));
    else
        fprintf(stderr, "wrote %s: %zu of %zu bucket%s, %zu trial%s\n", cli->output, shown, count,
                plural(count), trials, plural(trials));
}

static int write_report(const Cli *cli, const char *path, Listing *listing, Buffer *html) {
    int error = listing_open(path, listing);
    if (error && error != SEGOPS_ERR_NOT_FOUND)
        return error;
    Study *studies;
    size_t count, shown;
    TRY(studies_gather(path, listing->records, listing->count, &listing->memory, &studies, &count));
    if (error && count == 0) /* a run in which nothing won leaves only a log */
        return error;
    const char *slash = strrchr(path, '/');
    TRY(page_write(slash ? slash + 1 : path, studies, count, html, &shown));
    TRY(output_write(cli->output, path, html));
    print_outcome(cli, studies, count, shown, html->length);
    return SEGOPS_OK;
}

int command_report(const Cli *cli) {
    if (!cli->output || (cli->json && strcmp(cli->output, "-") == 0))
        return cli_fail(cli, FAIL(SEGOPS_ERR_ARGUMENT, "name the page to write: -o FILE.html"));
    Buffer path = {0}, html = {0};
    Listing listing = {0};
    int error = cli_cache_path(cli, &path);
    if (!error)
        error = write_report(cli, path.data, &listing, &html);
    listing_close(&listing);
    buffer_free(&html);
    buffer_free(&path);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
