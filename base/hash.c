#include "base/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length) {
    return XXH3_64bits_withSeed(bytes, length, seed);
}

uint64_t hash_string(uint64_t seed, const char *string) {
    return hash_bytes(seed, string, strlen(string));
}

HashStream *hash_stream_start(uint64_t seed) {
    XXH3_state_t *state = XXH3_createState();
    if (state)
        XXH3_64bits_reset_withSeed(state, seed);
    return (HashStream *)state;
}

void hash_stream_add(HashStream *stream, const void *bytes, size_t length) {
    XXH3_64bits_update((XXH3_state_t *)stream, bytes, length);
}

uint64_t hash_stream_finish(HashStream *stream) {
    uint64_t hash = XXH3_64bits_digest((XXH3_state_t *)stream);
    XXH3_freeState((XXH3_state_t *)stream);
    return hash;
}
