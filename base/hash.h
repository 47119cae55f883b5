/* Hashes. Fingerprints and binary keys are stored, so these results must never change. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Each chains on `seed`: hash = hash_string(hash, name). */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length);
uint64_t hash_string(uint64_t seed, const char *string);

/* hash_bytes() of bytes that come in pieces. Starting returns NULL when memory runs out, and
 * finishing frees the stream. */
typedef struct hash_stream HashStream;
HashStream *hash_stream_start(uint64_t seed);
void hash_stream_add(HashStream *stream, const void *bytes, size_t length);
uint64_t hash_stream_finish(HashStream *stream);

static inline uint64_t hash_word(uint64_t seed, uint64_t word) {
    uint64_t mixed = (seed << 23 | seed >> 41) * 0x9e3779b97f4a7c15U + word + 0x632be59bd9b4e019U;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
    return mixed ^ mixed >> 32;
}

#endif
