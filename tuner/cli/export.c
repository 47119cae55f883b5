/* segtune export: a cache's records as sorted lines of text. */
#include "tuner/cli/commands.h"
#include "tuner/store/lines.h"
#include "tuner/store/listing.h"
#include "tuner/store/shard_marks.h"

static void mention_baked_parts(const Cache *cache) {
    const Blob *blobs;
    size_t baked = cache_blobs(cache, "", &blobs) - cache_blobs(cache, SHARD_PREFIX, &blobs) -
                   cache_blobs(cache, ORIGIN_PREFIX, &blobs);
    if (baked)
        fprintf(stderr,
                "segtune: the text leaves out %zu baked file%s (spaces, sources and binaries); "
                "run segtune bake again after importing it\n",
                baked, plural(baked));
}

int command_export(const Cli *cli) {
    Listing listing;
    Buffer text = {0};
    int error = listing_open(cli->operands[0], &listing);
    if (!error)
        error = lines_write(listing.records, listing.count, &text);
    if (!error) {
        fputs(buffer_text(&text), stdout);
        mention_baked_parts(listing.cache);
    }
    buffer_free(&text);
    listing_close(&listing);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
