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
