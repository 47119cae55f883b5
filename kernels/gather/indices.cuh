// Arrays of i32 or i64, whose type is known only at run time.
#pragma once
#include "../segment/machine.cuh"

struct Indices {
    const void *array;
    int wide; // 1 for i64

    // Has no branch, so that several can be in flight.
    __device__ i64 operator[](i64 i) const {
        const u32 *at = static_cast<const u32 *>(array) + (i << wide);
        const u32 low = load_readonly(at), high = load_readonly(at + wide);
        return i64(u64(wide ? high : u32(i32(low) >> 31)) << 32 | low);
    }
};
