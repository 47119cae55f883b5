// Joins inputs of shape [outer, width] into rows of `total` columns. See docs/concat.md.
//
// Knobs, all template arguments:
//   T         an unsigned type of the elements' size
//   Index     u32 or u64, for positions in the output
//   Capacity  the inputs that a launch's parameters have room for, or 0 for an uploaded table
//   Items     the loads that a thread has in flight
//   How       how stream_vectors finds a column's input
//   PerWord   the elements in each store of interleave
#include "concat/columns.cuh"
#include "concat/interleave.cuh"
#include "concat/scatter.cuh"
#include "concat/stream.cuh"

// Copies a batch to its place in a Batch<0> of `count` inputs.
template <int Capacity>
__global__ void upload(const __grid_constant__ Batch<Capacity> batch, i64 count,
                       const void **table) {
    overlap_with_other_batches();
    const Batch<Capacity> *source = &batch;
#ifndef SEGOPS_EMULATED
    // Hiding where this points gives coalesced loads, where constant ones would go lane by lane.
    asm("" : "+l"(source));
#endif
    i64 *start = (i64 *)(table + count);
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < batch.count) {
        const void *data = source->data[i];
        start[batch.first + i + 1] = source->start[i + 1];
        table[batch.first + i] = data;
    }
    if (batch.first + i == 0)
        start[0] = 0;
}
