// Floating-point functions, intrinsics and conversions.
#pragma once

// clang-format off
#define EMU_MATH_1(name) \
    inline double name(double a) noexcept { return __builtin_##name(a); } \
    inline float name(float a) noexcept { return __builtin_##name##f(a); } \
    inline float name##f(float a) noexcept { return __builtin_##name##f(a); }
#define EMU_MATH_2(name) \
    inline double name(double a, double b) noexcept { return __builtin_##name(a, b); } \
    inline float name(float a, float b) noexcept { return __builtin_##name##f(a, b); } \
    inline float name##f(float a, float b) noexcept { return __builtin_##name##f(a, b); }

// In a namespace, so that their symbols differ from those of libm, which the builtins call.
inline namespace emu_math {
EMU_MATH_1(fabs) EMU_MATH_1(floor) EMU_MATH_1(ceil) EMU_MATH_1(trunc) EMU_MATH_1(round)
EMU_MATH_1(rint) EMU_MATH_1(nearbyint) EMU_MATH_1(sqrt) EMU_MATH_1(cbrt) EMU_MATH_1(exp)
EMU_MATH_1(exp2) EMU_MATH_1(exp10) EMU_MATH_1(expm1) EMU_MATH_1(log) EMU_MATH_1(log2)
EMU_MATH_1(log10) EMU_MATH_1(log1p) EMU_MATH_1(sin) EMU_MATH_1(cos) EMU_MATH_1(tan)
EMU_MATH_1(asin) EMU_MATH_1(acos) EMU_MATH_1(atan) EMU_MATH_1(sinh) EMU_MATH_1(cosh)
EMU_MATH_1(tanh) EMU_MATH_1(erf) EMU_MATH_1(erfc)
EMU_MATH_2(fmin) EMU_MATH_2(fmax) EMU_MATH_2(pow) EMU_MATH_2(fmod) EMU_MATH_2(atan2)
EMU_MATH_2(hypot) EMU_MATH_2(copysign) EMU_MATH_2(nextafter)
// clang-format on

#define EMU_MATH_OF(T, f)                                                                          \
    inline T fma##f(T a, T b, T c) { return __builtin_fma##f(a, b, c); }                           \
    inline T ldexp##f(T a, int power) { return __builtin_ldexp##f(a, power); }                     \
    inline T scalbn##f(T a, int power) { return __builtin_ldexp##f(a, power); }                    \
    inline T frexp##f(T a, int *power) { return __builtin_frexp##f(a, power); }                    \
    inline int ilogb##f(T a) { return __builtin_ilogb##f(a); }                                     \
    inline long long llrint##f(T a) { return __builtin_llrint##f(a); }                             \
    inline long long llround##f(T a) { return __builtin_llround##f(a); }                           \
    inline T nan##f(const char *) { return __builtin_nan##f(""); }                                 \
    inline T rsqrt##f(T a) { return 1 / sqrt(a); }                                                 \
    inline T sinpi##f(T a) { return sin(a * 3.14159265358979323846); }                             \
    inline T cospi##f(T a) { return cos(a * 3.14159265358979323846); }                             \
    inline void sincos##f(T a, T *sine, T *cosine) { *sine = sin(a), *cosine = cos(a); }           \
    inline bool isnan(T a) { return a != a; }                                                      \
    inline bool isinf(T a) { return __builtin_isinf(a); }                                          \
    inline bool isfinite(T a) { return __builtin_isfinite(a); }                                    \
    inline bool signbit(T a) { return __builtin_signbit(a); }

                                EMU_MATH_OF(float, f)
                                    EMU_MATH_OF(double, ) inline float fma(float a, float b,
                                                                           float c) {
    return fmaf(a, b, c);
}
inline float ldexp(float a, int power) { return ldexpf(a, power); }
inline float scalbn(float a, int power) { return ldexpf(a, power); }
inline float rsqrt(float a) { return rsqrtf(a); }
inline float __expf(float a) { return expf(a); }
inline float __logf(float a) { return logf(a); }
inline float __log2f(float a) { return log2f(a); }
inline float __sinf(float a) { return sinf(a); }
inline float __cosf(float a) { return cosf(a); }
inline float __powf(float a, float b) { return powf(a, b); }
} // namespace emu_math

inline float abs(float a) { return fabs(a); }
inline double abs(double a) { return fabs(a); }
inline float min(float a, float b) { return fmin(a, b); }
inline float max(float a, float b) { return fmax(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }
inline double min(float a, double b) { return fmin(double(a), b); }
inline double max(float a, double b) { return fmax(double(a), b); }
inline double min(double a, float b) { return fmin(a, double(b)); }
inline double max(double a, float b) { return fmax(a, double(b)); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float a) { return a > 0 ? min(a, 1.0f) : 0; }

inline int __float_as_int(float a) { return emu::bits<int>(a); }
inline unsigned __float_as_uint(float a) { return emu::bits<unsigned>(a); }
inline float __int_as_float(int a) { return emu::bits<float>(a); }
inline float __uint_as_float(unsigned a) { return emu::bits<float>(a); }
inline long long __double_as_longlong(double a) { return emu::bits<long long>(a); }
inline double __longlong_as_double(long long a) { return emu::bits<double>(a); }
inline int __double2loint(double a) { return __double_as_longlong(a); }
inline int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
inline double __hiloint2double(int high, int low) {
    return emu::bits<double>(emu::Word(high) << 32 | unsigned(low));
}

namespace emu {
// Sets the SSE rounding mode while it lives.
struct Rounding {
    enum Mode { rn, rd, ru, rz };
    unsigned saved = __builtin_ia32_stmxcsr();
    explicit Rounding(Mode mode) { __builtin_ia32_ldmxcsr(saved | mode << 13); }
    ~Rounding() { __builtin_ia32_ldmxcsr(saved); }
};

// Float to integer as the device does it: out-of-range values saturate.
template <class To, class From> inline To saturate(From whole) {
    const To lowest = To(-1) < 0 ? To(1) << (8 * sizeof(To) - 1) : 0, highest = ~lowest;
    if (whole != whole)
        return sizeof(To) == 8 || sizeof(From) == 8 ? To(1) << (8 * sizeof(To) - 1) : 0;
    return whole <= From(lowest) ? lowest : whole >= From(highest) ? highest : To(whole);
}
} // namespace emu

// Volatile operands keep the operation between the changes of mode.
#define EMU_DIRECTED(name, mode, To, From, result)                                                 \
    inline To name##_##mode(From x, From y = 0, From z = 0) {                                      \
        volatile From a = x, b = y, c = z;                                                         \
        emu::Rounding rounding(emu::Rounding::mode);                                               \
        volatile To rounded = result;                                                              \
        return rounded;                                                                            \
    }
#define EMU_ROUNDED(name, To, From, result)                                                        \
    inline To name##_rn(From a, From b = 0, From c = 0) { return result; }                         \
    EMU_DIRECTED(name, rd, To, From, result)                                                       \
    EMU_DIRECTED(name, ru, To, From, result) EMU_DIRECTED(name, rz, To, From, result)
#define EMU_TO_INTEGER(name, To, From)                                                             \
    inline To name##_rn(From a) { return emu::saturate<To>(rint(a)); }                             \
    inline To name##_rd(From a) { return emu::saturate<To>(floor(a)); }                            \
    inline To name##_ru(From a) { return emu::saturate<To>(ceil(a)); }                             \
    inline To name##_rz(From a) { return emu::saturate<To>(a); }
#define EMU_CONVERSIONS(T, name, Integer)                                                          \
    EMU_TO_INTEGER(__##T##2##name, Integer, T) EMU_ROUNDED(__##name##2##T, T, Integer, a)
#define EMU_ARITHMETIC(T, letter)                                                                  \
    EMU_ROUNDED(__##letter##add, T, T, a + b)                                                      \
    EMU_ROUNDED(__##letter##sub, T, T, a - b)                                                      \
    EMU_ROUNDED(__##letter##mul, T, T, (a * b))                                                    \
    EMU_ROUNDED(__##letter##div, T, T, a / b)                                                      \
    EMU_ROUNDED(__##letter##rcp, T, T, 1 / a)                                                      \
    EMU_ROUNDED(__##letter##sqrt, T, T, sqrt(a))                                                   \
    EMU_CONVERSIONS(T, int, int)                                                                   \
    EMU_CONVERSIONS(T, uint, unsigned)                                                             \
    EMU_CONVERSIONS(T, ll, long long) EMU_CONVERSIONS(T, ull, emu::Word)

EMU_ARITHMETIC(float, f)
EMU_ARITHMETIC(double, d)
EMU_ROUNDED(__fmaf, float, float, fmaf(a, b, c))
EMU_ROUNDED(__fma, double, double, fma(a, b, c))
EMU_ROUNDED(__double2float, float, double, a)
