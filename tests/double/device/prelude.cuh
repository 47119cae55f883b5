// What NVRTC gives every source, in host C++. It includes no standard header, to compile quickly.
#pragma once

#include "machine.h"

#define SEGOPS_EMULATED 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __restrict__ // the host compiler would keep such values across a barrier
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)
// The linker script gathers these. rewrite.c deals with `static` and `extern` beside the word.
#define __shared__ static __attribute__((noinit))

#ifndef NULL
#define NULL __null
#endif
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

extern "C" {
int printf(const char *format, ...);
void *memcpy(void *to, const void *from, size_t bytes) noexcept;
void *memset(void *to, int byte, size_t bytes) noexcept;

extern const EmuKernel emu_kernels[];
extern char emu_static_shared[], emu_static_shared_end[];
alignas(EMU_PAGE_BYTES) static char emu_dynamic_shared[EMU_DYNAMIC_SHARED_BYTES];
EmuMachine emu_machine __attribute__((visibility("protected"))) = {
    emu_kernels, emu_static_shared, emu_static_shared_end, emu_dynamic_shared};
}

namespace emu {
typedef unsigned long long Word;

// Keeps a parameter out of template deduction.
template <class T> struct Same { typedef T Type; };

template <class To, class From> inline To bits(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

// Initialises the pointer that an `extern __shared__` array is rewritten to.
struct DynamicShared {
    template <class T> operator T *() const { return (T *)emu_dynamic_shared; }
};

template <size_t... At> struct Positions {};

template <class... Params, size_t... At>
inline void call(void (*kernel)(Params...), void **params, Positions<At...>) {
    kernel(*(Params *)params[At]...);
}

template <class... Params> inline void call(void (*kernel)(Params...), void **params) {
    call(kernel, params, Positions<__integer_pack(sizeof...(Params))...>());
}
} // namespace emu

inline void __trap() { emu_machine.calls.fault(719, "__trap()"); }
#define assert(condition)                                                                          \
    ((condition) ? (void)0 : emu_machine.calls.fault(710, "assert(" #condition ") failed"))

#include "vectors.cuh"

#include "atomics.cuh"
#include "floats.cuh"
#include "integers.cuh"
#include "threads.cuh"
