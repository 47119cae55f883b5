/* What the harness's kernels share with the C code that launches them. */
#ifndef TUNER_MEASURE_HARNESS_CUH
#define TUNER_MEASURE_HARNESS_CUH

#ifdef __cplusplus
#define SHARED_FUNCTION __device__ inline
#else
#include <math.h>
#define SHARED_FUNCTION static inline
#endif

enum { HARNESS_BLOCK = 256, MAX_GUARDS = 192, WINDOW_RANK = 8, WRITTEN_PARTS = 16 };
enum { GUARD_BYTE = 0xa7, UNWRITTEN_BYTE = 0xfb };

typedef enum {
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_BOOL,
    NUMBER_FLOAT,
    NUMBER_BFLOAT,
    NUMBER_E4M3,
    NUMBER_E5M2
} NumberKind;

/* Elements of 16 bytes count as two of 8. */
typedef struct {
    unsigned long long data;
    long long count;
    int bytes;
    NumberKind kind;
} Array;

/* The part of an array that is no padding: the first `valid` of each dimension, outermost first. */
typedef struct {
    int rank;
    long long dims[WINDOW_RANK], valid[WINDOW_RANK];
} Window;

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

enum { SIDE_BEFORE = 1, SIDE_AFTER = 2, BOTH_SIDES = 3 };

/* Memory just outside an array that kernels read. */
typedef struct {
    unsigned long long start;
    int bytes, side;
} Margin;

/* What runs of the reference on changed inputs have shown of one element of an output. The first
 * two are the top bits of a double's magnitude. */
typedef struct {
    unsigned short swing; /* its change, over the relative change of the inputs */
    unsigned short noise; /* the reference's own rounding error */
    short degree;         /* k + DEGREE_BIAS where scaling the inputs by c scales it by c^k; or 0 */
} Trait;

enum { DEGREE_BIAS = 16 };

/* How far one output may be from its expected values. */
typedef struct {
    unsigned long long expected, initial, traits; /* the last two may be 0 */
    int is_explicit;                              /* then only the next two decide */
    double relative, absolute;
    double peak;        /* the largest finite magnitude that is expected */
    double step;        /* the spacing of its type's numbers, at 1 */
    double inner_step;  /* that of the arithmetic, which for 16-bit types is f32's */
    double of_swing;    /* the share of an element's swing that is allowed */
    double of_in_place; /* the share of its value, where it changes only slightly */
    double drift;       /* the most that a long sum may lose by dropping small terms, relatively */
    int drift_shows;    /* in the noise, where an element has a degree */
    double of_neighbours, neighbours_ceiling;
} Tolerance;

typedef enum { NUDGE_NONE, NUDGE_JITTER, NUDGE_FEW, NUDGE_HALVE, NUDGE_SCALE } NudgeKind;

enum { FEW_ELEMENTS = 4 };

/* A change to a floating-point input. */
typedef struct {
    NudgeKind kind;
    int spares_integers;
    double amount; /* a jitter's standard deviation, or a factor */
    /* The relative error of a changed input, and the part that all its elements have in common. */
    double rounding, common_rounding;
    unsigned long long seed;
} Nudge;

/* What a comparison of one array found. */
typedef struct {
    unsigned long long wrong, checksum;
    unsigned long long last_wrong; /* counted from the array's end, so that 0 means none */
    unsigned long long digest;     /* of the wrong elements */
    Double error;                  /* the largest, relative to its element's scale */
    Double most_absolute, most_relative;
    int hopeless; /* no tolerance would help */
    int far;      /* it is no near miss */
} Findings;

/* What the expected values of one output are like. */
typedef struct {
    unsigned long long nans;
    Double peak;
    int written, nonzero, changed;
    int zeros_fail, initial_fails;
} Survey;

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

/* This type has no infinity, and one NaN of each sign. */
SHARED_FUNCTION double e4m3_to_real(unsigned bits) {
    Float magnitude;
    magnitude.bits = (bits & 0x7f) == 0x7f ? 0x7fc00000 : (bits & 0x7f) << 20;
    double real = magnitude.real * 1329227995784915872903807060280344576.0; /* 2^(127 - 7) */
    return bits & 0x80 ? -real : real;
}

SHARED_FUNCTION unsigned e4m3_from_real(double real) {
    if (real != real)
        return 0x7f;
    Float magnitude;
    magnitude.real = (float)(fmin(fabs(real), 448.0) / 1329227995784915872903807060280344576.0);
    return (real < 0 ? 0x80 : 0) | magnitude.bits >> 20;
}

SHARED_FUNCTION double number_to_real(unsigned long long bits, int bytes, NumberKind kind) {
    Double wide;
    Float narrow;
    if (bytes == 1)
        return kind == NUMBER_E4M3 ? e4m3_to_real((unsigned)bits)
                                   : half_to_real((unsigned)bits << 8);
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
    if (bytes == 1)
        return kind == NUMBER_BOOL   ? floor(real) != 0
               : kind == NUMBER_E4M3 ? e4m3_from_real(real)
                                     : half_from_real(real) >> 8;
    wide.real = real;
    narrow.real = (float)real;
    if (kind == NUMBER_BFLOAT)
        return narrow.bits >> 16;
    return bytes == 8 ? wide.bits : bytes == 4 ? narrow.bits : half_from_real(real);
}

#endif
