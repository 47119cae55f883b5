#include "tuner/store/listing.h"

int cache_path_or_default(const char *given, Buffer *path) {
    if (!given)
        return cache_default_path(path);
    buffer_printf(path, "%s", given);
    return buffer_check(path);
}

int listing_open(const char *path, Listing *listing) {
    *listing = (Listing){0};
    TRY(cache_open(path, &listing->cache));
    return cache_records(listing->cache, NULL, &listing->memory, &listing->records,
                         &listing->count);
}

void listing_close(Listing *listing) {
    cache_close(listing->cache);
    arena_free(&listing->memory);
}
