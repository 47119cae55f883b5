// What all shipped kernels share. It stands in for CUDA's own headers, which take seconds to
// compile. An edit here makes every stored winner stale.
#pragma once

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned int;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
using f64 = double;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

// ---- Types -------------------------------------------------------------------------------------

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <bool first, class A, class B> struct Selector { using type = A; };
template <class A, class B> struct Selector<false, A, B> { using type = B; };
// A where `first` is true, else B.
template <bool first, class A, class B> using Select = typename Selector<first, A, B>::type;

template <class To, class From> __device__ __forceinline__ To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "sizes differ");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// The 16-bit floats only convert: `f32(h)` is exact, and `f16(x)` rounds to nearest even.
struct __half {
    u16 bits;

    __half() = default;
#ifdef SEGOPS_EMULATED
    explicit __half(f32 x) : bits(bit_cast<u16>(_Float16(x))) {}
    operator f32() const { return f32(bit_cast<_Float16>(bits)); }
#else
    __device__ explicit __half(f32 x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
    __device__ operator f32() const {
        f32 x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
#endif
};

struct __nv_bfloat16 {
    u16 bits;

    __nv_bfloat16() = default;
    __device__ explicit __nv_bfloat16(f32 x) {
#if __CUDA_ARCH__ >= 800 && !defined(SEGOPS_EMULATED)
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
        u32 wide = bit_cast<u32>(x);
        bits = x != x ? u16(0x7fff) : u16((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
#endif
    }
    __device__ operator f32() const { return bit_cast<f32>(u32(bits) << 16); }
};

using f16 = __half;
using bf16 = __nv_bfloat16;

template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_float = is_half<T> || is_same<T, f32> || is_same<T, f64>;

// The type that arithmetic on T is done in.
template <class T> using Widened = Select<is_half<T>, f32, T>;

// ---- Memory ------------------------------------------------------------------------------------

// N elements that move in one instruction: 1, 2, 4, 8 or 16 bytes, aligned to their size.
template <class T, int N = 16 / sizeof(T)> struct alignas(sizeof(T) * N) Vector {
    static constexpr int size = N;
    T at[N];
};

// The built-in type of that many bytes.
template <int bytes>
using Word =
    Select<bytes == 16, uint4,
           Select<bytes == 8, uint2, Select<bytes == 4, u32, Select<bytes == 2, u16, u8>>>>;

// Loads an element or a Vector through the read-only path: nothing may write it during the kernel.
template <class T> __device__ __forceinline__ T load_readonly(const T *from) {
#ifdef SEGOPS_EMULATED
    return *from;
#else
    return bit_cast<T>(__ldg(reinterpret_cast<const Word<sizeof(T)> *>(from)));
#endif
}

// Loads what is read only once, marking it as the first to leave the caches.
template <class T> __device__ __forceinline__ T load_streaming(const T *from) {
#ifdef SEGOPS_EMULATED
    return *from;
#else
    return bit_cast<T>(__ldcs(reinterpret_cast<const Word<sizeof(T)> *>(from)));
#endif
}

// Stores what this kernel will not read again.
template <class T> __device__ __forceinline__ void store_streaming(T *to, const T &value) {
#ifdef SEGOPS_EMULATED
    *to = value;
#else
    __stcs(reinterpret_cast<Word<sizeof(T)> *>(to), bit_cast<Word<sizeof(T)>>(value));
#endif
}

// ---- Status ------------------------------------------------------------------------------------

// These match SEGOPS_FLAG_* in segops.h.
constexpr int FLAG_OUT_OF_RANGE = 1;
constexpr int FLAG_UNSORTED = 2;

// `status` may be null. Looking first keeps a flood of bad values from queueing on one word.
__device__ __forceinline__ void raise_flags(int *status, int flags) {
    if (flags && status && (*static_cast<volatile int *>(status) & flags) != flags)
        atomicOr(status, flags);
}

// ---- Steps with `overlap` ----------------------------------------------------------------------
// Both do nothing before compute capability 9.0, or where the steps do not overlap.

// Lets the next kernel start, once every block of this one has called this or ended.
__device__ __forceinline__ void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900 && !defined(SEGOPS_EMULATED)
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until the kernel ahead has ended and its writes are visible.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900 && !defined(SEGOPS_EMULATED)
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
