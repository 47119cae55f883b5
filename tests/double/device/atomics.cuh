// Atomics and fences. One thread runs at a time, so plain operations do.
#pragma once

namespace emu {
// Lets other threads run now and then, in case the caller is waiting for one of them.
inline void poll() {
    static unsigned polls;
    if (++polls % 64 == 0)
        emu_machine.calls.yield();
}

template <class T> inline T sum(T a, T b) { return a + b; }
inline float2 sum(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 sum(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

// A thread that waits on a word leaves it as it is.
template <class T> inline T replace(T *at, T old, T value) {
    *at = value;
    if (!__builtin_memcmp(&old, &value, sizeof old))
        poll();
    return old;
}
} // namespace emu

#define EMU_ATOMIC_AS(name, result)                                                                \
    template <class T> inline T name(T *at, typename emu::Same<T>::Type value) {                   \
        T old = *at;                                                                               \
        return emu::replace<T>(at, old, result);                                                   \
    }
#define EMU_ATOMIC(name, result)                                                                   \
    EMU_ATOMIC_AS(name, result)                                                                    \
    EMU_ATOMIC_AS(name##_block, result) EMU_ATOMIC_AS(name##_system, result)

EMU_ATOMIC(atomicAdd, emu::sum(old, value))
EMU_ATOMIC(atomicSub, old - value)
EMU_ATOMIC(atomicExch, value)
EMU_ATOMIC(atomicMin, value < old ? value : old)
EMU_ATOMIC(atomicMax, value > old ? value : old)
EMU_ATOMIC(atomicAnd, (old & value))
EMU_ATOMIC(atomicOr, old | value)
EMU_ATOMIC(atomicXor, old ^ value)
EMU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
EMU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
inline T atomicCAS(T *at, typename emu::Same<T>::Type expected, typename emu::Same<T>::Type value) {
    T old = *at;
    return emu::replace(at, old, __builtin_memcmp(&old, &expected, sizeof old) ? old : value);
}
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS

inline void __threadfence() { emu::poll(); }
inline void __threadfence_block() { emu::poll(); }
inline void __threadfence_system() { emu::poll(); }
inline void __threadfence_cluster() { emu::poll(); }
