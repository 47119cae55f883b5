/* What the harness's kernels share with the C code that launches them. */
#ifndef TUNER_WORKER_HARNESS_CUH
#define TUNER_WORKER_HARNESS_CUH

#ifdef __cplusplus
#define SHARED_FUNCTION __device__ inline
#else
#include <math.h>
#define SHARED_FUNCTION static inline
#endif

enum { HARNESS_BLOCK = 256, MAX_GUARDS = 100 };
enum { GUARD_BYTE = 0xa7, UNWRITTEN_BYTE = 0xfb };

typedef enum { NUMBER_UNSIGNED, NUMBER_SIGNED, NUMBER_FLOAT, NUMBER_BFLOAT } NumberKind;

/* Elements of 16 bytes count as two of 8. */
typedef struct {
    unsigned long long data;
    long long count;
    int bytes;
    NumberKind kind;
} Array;

typedef enum { DRAW_UNIFORM, DRAW_NORMAL, DRAW_ZIPF, DRAW_RAMP, DRAW_BITS } Distribution;

typedef struct {
    Distribution distribution;
    int jitter;
    double first, second, power, scale, special;
    long long run;
    unsigned long long seed;
} Generator;

typedef struct {
    int count;
    unsigned long long start[MAX_GUARDS];
    int bytes[MAX_GUARDS];
} Guards;

typedef struct {
    unsigned long long wrong, nans, checksum;
    unsigned long long last_wrong; /* counted from the array's end, so that 0 means none */
} Findings;

typedef struct {
    char bytes[4096];
} LargeParameter;

typedef union {
    unsigned long long bits;
    double real;
} Double;

typedef union {
    unsigned bits;
    float real;
} Float;

SHARED_FUNCTION double half_to_real(unsigned bits) {
    Float magnitude;
    magnitude.bits = (bits & 0x7fff) << 13 | ((bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0);
    double real = magnitude.real * 5192296858534827628530496329220096.0; /* 2^(127 - 15) */
    return bits & 0x8000 ? -real : real;
}

/* Rounds towards zero, which keeps a value inside its generator's range. */
SHARED_FUNCTION unsigned half_from_real(double real) {
    if (real != real)
        return 0x7e00;
    Float magnitude;
    magnitude.real = (float)(fabs(real) / 5192296858534827628530496329220096.0);
    return (real < 0 ? 0x8000 : 0) | (fabs(real) >= 65536 ? 0x7c00 : magnitude.bits >> 13);
}

SHARED_FUNCTION double number_to_real(unsigned long long bits, int bytes, NumberKind kind) {
    Double wide;
    Float narrow;
    wide.bits = bits;
    narrow.bits = (unsigned)(kind == NUMBER_BFLOAT ? bits << 16 : bits);
    if (kind == NUMBER_BFLOAT || bytes == 4)
        return narrow.real;
    return bytes == 8 ? wide.real : half_to_real(narrow.bits);
}

/* A value that cannot pass for the expected one. */
SHARED_FUNCTION unsigned long long poison_for(unsigned long long expected, int bytes,
                                              NumberKind kind) {
    if (kind < NUMBER_FLOAT)
        return ~expected;
    double real = number_to_real(expected, bytes, kind);
    return real != real ? 0 : ~0ULL;
}

/* Integers round down, and wrap where the type is too narrow. */
SHARED_FUNCTION unsigned long long number_from_real(double real, int bytes, NumberKind kind) {
    Double wide;
    Float narrow;
    if (kind == NUMBER_UNSIGNED || kind == NUMBER_SIGNED)
        return real >= 9223372036854775808.0 ? 0x7fffffffffffffffULL
                                             : (unsigned long long)(long long)floor(real);
    wide.real = real;
    narrow.real = (float)real;
    if (kind == NUMBER_BFLOAT)
        return narrow.bits >> 16;
    return bytes == 8 ? wide.bits : bytes == 4 ? narrow.bits : half_from_real(real);
}

#endif
