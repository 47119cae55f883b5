// Integer intrinsics.
#pragma once

#define EMU_MIN_MAX(Result, A, B)                                                                  \
    inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; }                          \
    inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define EMU_MIN_MAX_OF_WIDTH(T)                                                                    \
    EMU_MIN_MAX(T, T, T)                                                                           \
    EMU_MIN_MAX(unsigned T, unsigned T, unsigned T)                                                \
    EMU_MIN_MAX(unsigned T, T, unsigned T) EMU_MIN_MAX(unsigned T, unsigned T, T)

EMU_MIN_MAX_OF_WIDTH(int)
EMU_MIN_MAX_OF_WIDTH(long)
EMU_MIN_MAX_OF_WIDTH(long long)
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline emu::Word ullmin(emu::Word a, emu::Word b) { return min(a, b); }
inline emu::Word ullmax(emu::Word a, emu::Word b) { return max(a, b); }
inline int abs(int a) noexcept { return a < 0 ? -a : a; }
inline long abs(long a) noexcept { return a < 0 ? -a : a; }
inline long long abs(long long a) noexcept { return a < 0 ? -a : a; }
inline long long llabs(long long a) noexcept { return abs(a); }

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(emu::Word a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }

inline emu::Word __brevll(emu::Word a) {
    emu::Word reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed |= (a >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned a) { return __brevll(a) >> 32; }

// The position of the offset-th set bit from `base`, upwards or downwards.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (!offset)
        return mask >> base & 1 ? base : ~0u;
    for (int step = offset > 0 ? 1 : -1; base < 32; base += step)
        if (mask >> base & 1 && !(offset -= step))
            return base;
    return ~0u;
}

namespace emu {
inline Word join(unsigned low, unsigned high) { return Word(high) << 32 | low; }
} // namespace emu

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++)
        result |= (emu::join(low, high) >> 8 * (selector >> 4 * byte & 7) & 255) << 8 * byte;
    return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return emu::join(low, high) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return emu::join(low, high) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return __funnelshift_rc(low, high, shift % 32);
}

inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return emu::Word(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline emu::Word __umul64hi(emu::Word a, emu::Word b) { return (unsigned __int128)a * b >> 64; }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

#define EMU_DP4A(T, Byte)                                                                          \
    inline T __dp4a(T a, T b, T sum) {                                                             \
        for (int at = 0; at < 32; at += 8)                                                         \
            sum += (Byte)(a >> at) * (Byte)(b >> at);                                              \
        return sum;                                                                                \
    }
EMU_DP4A(int, signed char)
EMU_DP4A(unsigned, unsigned char)

// An operation on each byte or half of a word.
#define EMU_PACKED_AS(name, Part, result)                                                          \
    inline unsigned name(unsigned left, unsigned right) {                                          \
        const unsigned width = 8 * sizeof(Part);                                                   \
        unsigned packed = 0;                                                                       \
        for (unsigned at = 0; at < 32; at += width) {                                              \
            int a = (Part)(left >> at), b = (Part)(right >> at);                                   \
            packed |= ((result) & ((1u << width) - 1)) << at;                                      \
        }                                                                                          \
        return packed;                                                                             \
    }
#define EMU_PACKED(name, sign, result)                                                             \
    EMU_PACKED_AS(name##4, sign char, result) EMU_PACKED_AS(name##2, sign short, result)
#define EMU_PACKED_SIGNS(name, result)                                                             \
    EMU_PACKED(name##u, unsigned, result) EMU_PACKED(name##s, signed, result)

EMU_PACKED(__vadd, unsigned, a + b)
EMU_PACKED(__vsub, unsigned, a - b)
EMU_PACKED(__vcmpeq, unsigned, -(a == b))
EMU_PACKED(__vcmpne, unsigned, -(a != b))
EMU_PACKED(__vseteq, unsigned, a == b)
EMU_PACKED(__vsetne, unsigned, a != b)
EMU_PACKED_SIGNS(__vcmplt, -(a < b))
EMU_PACKED_SIGNS(__vcmple, -(a <= b))
EMU_PACKED_SIGNS(__vcmpgt, -(a > b))
EMU_PACKED_SIGNS(__vcmpge, -(a >= b))
EMU_PACKED_SIGNS(__vmin, min(a, b))
EMU_PACKED_SIGNS(__vmax, max(a, b))
