#include "tuner/store/listing.h"

#include <stdlib.h>
#include <string.h>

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

void print_inert(const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        putchar(*at < ' ' || *at == 0x7f || is_c1_control ? '?' : *at);
        at += is_c1_control;
    }
}

const char *plural(size_t count) { return count == 1 ? "" : "s"; }
