// strategy: cached. Slots in shared memory, taken by the keys that come first, in front of global
// atomics. Hot keys come early, so the output sees each of them about once for each block.
#pragma once

#include "table.cuh"

constexpr u32 NO_SLOT = ~0u;

// Which key each slot holds. A key may sit at its home, or at one other place.
template <class Key> class Directory {
    static constexpr Key FREE = ~Key(0);
    Key *keys;

    __device__ static u32 folded(Key key) { return u32(key) ^ u32(u64(key) >> 32); }

  public:
    u32 slots;

    __device__ Directory(u32 *words, u32 slots)
        : keys(reinterpret_cast<Key *>(words)), slots(slots) {}
    __device__ u32 *end() const { return reinterpret_cast<u32 *>(keys + slots); }
    __device__ void clear() const { fill_words(keys, slots * (sizeof(Key) / 4), ~0u); }
    __device__ Key held_by(u32 slot) const { return *static_cast<volatile Key *>(keys + slot); }

    // Neighbouring keys have neighbouring homes, so bins that fit do not collide. A gap after each
    // row keeps evenly spaced bins out of one bank.
    __device__ u32 home(Key key) const {
        u32 scatter = __umulhi((folded(key) & -slots) * GOLDEN, slots);
        return (u32(key) + u32(key) / WARP + scatter) & (slots - 1);
    }

    __device__ bool take(u32 slot, Key key) const {
        Key held = held_by(slot);
        if (held == FREE)
            held = atomicCAS(keys + slot, FREE, key);
        return held == FREE || held == key;
    }

    // Finds or takes a slot, if it can. The other place differs from block to block, so that no
    // set of keys is unlucky everywhere.
    __device__ u32 find(Key key) const {
        if (take(home(key), key))
            return home(key);
        u32 other = __umulhi(folded(key) * (GOLDEN * (2 * blockIdx.x + 1)), slots);
        return take(other, key) ? other : NO_SLOT;
    }

    // Calls evict(slot, key) for each slot in use, and frees it. A barrier must come first.
    template <class Evict> __device__ void empty(Evict evict) const {
#pragma unroll 1
        for (u32 slot = threadIdx.x; slot < slots; slot += blockDim.x)
            if (Key key = keys[slot]; key != FREE) {
                keys[slot] = FREE;
                evict(slot, key);
            }
    }

    // Starts afresh if many threads missed, since other keys may be hot by now. That takes no more
    // global atomics than the slots saved.
    template <class Evict> __device__ void renew(bool missed, Evict evict) const {
        if (__syncthreads_count(missed) > int(blockDim.x / 8)) {
            empty(evict);
            __syncthreads();
        }
    }
};

template <class Bin> class CachedCounts {
    u64 *out;
    Bin bins;
    Directory<Bin> directory;
    int missed = 0;

    __device__ auto evictor() const {
        return [out = out, counts = directory.end()](u32 slot, Bin bin) {
            atomicAdd(out + bin, u64(counts[slot]));
            counts[slot] = 0;
        };
    }

  public:
    __device__ CachedCounts(u64 *out, Bin bins, Layout layout)
        : out(out), bins(bins), directory(pinned(shared_words()), layout.slots) {}

    __device__ void clear() {
        directory.clear();
        fill_words(directory.end(), directory.slots, 0);
    }

    template <int N> __device__ void add(Batch<Bin, N> batch, Batch<Unweighted, N>) {
        for_each<N>([&](int i) {
            if (batch.at[i] >= bins)
                return;
            u32 slot = directory.find(batch.at[i]);
            missed |= slot == NO_SLOT;
            if (slot == NO_SLOT)
                atomicAdd(out + batch.at[i], u64(1));
            else
                atomicAdd(directory.end() + slot, 1u);
        });
        rejoin_warp<N>();
    }

    __device__ void end_tile() {
        directory.renew(missed, evictor());
        missed = 0;
    }

    __device__ void flush() {
        __syncthreads();
        directory.empty(evictor());
    }
};
