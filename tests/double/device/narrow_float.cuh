// The two 16-bit float types, computed in double and rounded once.
#pragma once

namespace emu {
template <int fraction_bits> struct NarrowFloat {
    enum { bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits };
    unsigned short raw;

    NarrowFloat() = default;
    template <class T> NarrowFloat(T number) : raw(encode(double(number))) {}

    operator float() const {
        unsigned sign = unsigned(raw >> 15) << 31, magnitude = raw & 0x7fff;
        unsigned shifted = magnitude << (23 - fraction_bits);
        if (magnitude >= infinity)
            return bits<float>(sign | 0x7f800000 | shifted);
        return bits<float>(sign | shifted) * bits<float>((254 - bias) << 23);
    }

    static unsigned short encode(double number) {
        if (number != number)
            return 0x7fff;
        int exponent = max(int(bits<Word>(number) >> 52 & 0x7ff) - 1023, 1 - bias);
        unsigned sign = signbit(number) << 15;
        if (exponent > bias)
            return sign | infinity;
        int units = rint(ldexp(fabs(number), fraction_bits - exponent));
        return sign | (((exponent + bias - 1) << fraction_bits) + units);
    }

#define EMU_OPERATOR(op)                                                                           \
    friend NarrowFloat operator op(NarrowFloat a, NarrowFloat b) {                                 \
        return double(a) op double(b);                                                             \
    }                                                                                              \
    NarrowFloat &operator op##=(NarrowFloat other) { return *this = *this op other; }
    EMU_OPERATOR(+)
    EMU_OPERATOR(-)
    EMU_OPERATOR(*)
    EMU_OPERATOR(/)
    NarrowFloat operator-() const { return -float(*this); }
};

template <class T> struct alignas(4) NarrowPair { T x, y; };
} // namespace emu

#define EMU_NARROW_FLOAT(T, name)                                                                  \
    inline float __##name##2float(T a) { return a; }                                               \
    inline T __float2##name(float a) { return a; }                                                 \
    inline T __float2##name##_rn(float a) { return a; }                                            \
    inline T __double2##name(double a) { return a; }                                               \
    inline T __int2##name##_rn(int a) { return a; }                                                \
    inline unsigned short __##name##_as_ushort(T a) { return a.raw; }                              \
    inline short __##name##_as_short(T a) { return a.raw; }                                        \
    inline T __ushort_as_##name(unsigned short a) { return emu::bits<T>(a); }                      \
    inline T __short_as_##name(short a) { return emu::bits<T>(a); }                                \
    inline float2 __##name##22float2(T##2 a) { return {a.x, a.y}; }                                \
    inline T##2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                             \
    inline T##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                         \
    inline float __low2float(T##2 a) { return a.x; }                                               \
    inline float __high2float(T##2 a) { return a.y; }                                              \
    inline T __hadd(T a, T b) { return a + b; }                                                    \
    inline T __hsub(T a, T b) { return a - b; }                                                    \
    inline T __hmul(T a, T b) { return a * b; }                                                    \
    inline T __hfma(T a, T b, T c) { return double(a) * double(b) + double(c); }                   \
    inline T __hmin(T a, T b) { return fminf(a, b); }                                              \
    inline T __hmax(T a, T b) { return fmaxf(a, b); }                                              \
    inline bool __hisnan(T a) { return isnan(float(a)); }                                          \
    inline T##2 __hadd2(T##2 a, T##2 b) { return {a.x + b.x, a.y + b.y}; }                         \
    inline T##2 __hmul2(T##2 a, T##2 b) { return {a.x * b.x, a.y * b.y}; }
