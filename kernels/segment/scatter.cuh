// Reduces rows with ids in any order by atomics, which for narrow rows is quicker than a sort.
//
// A long segment would queue on one address, and its sum would lose accuracy. So a sample of the
// ids first finds such segments, and gives each a spare row for every 256 to 512 of its own. Its
// rows go to those, which are then added up in turn.
#pragma once
#include "cells.cuh"
#include "path.cuh"
#include "tasks.cuh"

constexpr int ROWS_PER_SAMPLE = 128;
// With 2^level samples, a segment gets half as many spare rows. From the last level on it is too
// long.
constexpr int FIRST_LEVEL = 3, LAST_LEVEL = 15, LEVEL_SHIFT = 28;

struct ScatterArrays {
    u32 *tallies; // 4 + 3 * segments + 2 * samples; see Tallies
    void *spares; // a row of totals for each sample
    void *totals; // a row of them for each segment, where they are wider than the result
};

__device__ inline u32 scramble(u32 number) {
    number *= 0x9e3779b1;
    return (number ^ number >> 15) * 0x85ebca77;
}

// A target is a segment, or a spare row as numbered on from those.
struct Tallies {
    struct Header {
        u32 spares_taken, too_long, too_small, padding;
    } * header;
    u32 *hits;   // of each segment, in the sample
    u32 *spares; // each segment's level and first spare row, or 0
    u32 *owners; // of each spare row
    u32 *sizes;  // the rows that each target has taken

    __device__ Tallies(u32 *all, u32 segments, u32 samples)
        : header((Header *)all), hits(all + 4), spares(hits + segments), owners(spares + segments),
          sizes(owners + samples) {}

    __device__ void add_hits(u32 segment, u32 count) const {
        const u32 before = atomicAdd(hits + segment, count), level = 31 - __clz(before + count);
        if (level < FIRST_LEVEL || before >> level)
            return;
        if (level >= LAST_LEVEL) {
            header->too_long = 1;
            return;
        }
        const u32 size = 1u << (level - 1), first = atomicAdd(&header->spares_taken, size);
        atomicMax(spares + segment, level << LEVEL_SHIFT | first);
#pragma unroll 1
        for (u32 i = 0; i < size; i += 4)
#pragma unroll
            for (u32 k = 0; k < 4; k++)
                owners[first + i + k] = segment;
    }
};

// Rows and segments are under 2^30, and a row has at most 2^14 elements.
template <class T, int N, How HOW> class Scatter {
    using Kind = Cells<T, N, HOW>;
    using Group = typename Kind::Group;
    using Elements = Packed<T, Kind::SIZE>;
    static constexpr int ITEMS = sizeof(Group) == 16 ? 8 : 16;
    static constexpr int MOST_TASK_ROWS = 1 << 16; // so that 32 bits number their elements

    const Path path;
    const u32 segments, samples, width; // that counts groups
    const Tallies tallies;
    Group *const totals, *const spares;
    const Widened<T> fill;
    const bool counts_rows;

    __device__ void take_sample(const TaskRange &range) const {
#pragma unroll 1
        for (u32 i = range.begin + threadIdx.x; i - lane_id() < range.stop; i += TASK_THREADS) {
            const u32 row = i * ROWS_PER_SAMPLE + (scramble(i) >> 16) % ROWS_PER_SAMPLE;
            const u32 id = i < range.stop ? smaller<u64>(path.index(row), segments) : segments;
            const u32 peers = __match_any_sync(ALL_LANES, id);
            if (id < segments && peers >> lane_id() == 1)
                tallies.add_hits(id, __popc(peers));
        }
    }

    __device__ void add(u32 target, u32 column, Group group, u32 rows) const {
        Group *to = target < segments ? totals + u64(target) * width
                                      : spares + u64(target - segments) * width;
        Kind::combine(to + column, group);
        if (counts_rows && column == 0)
            atomicAdd(tallies.sizes + target, rows);
    }

    template <class Index>
    __device__ void load_ids(const Index *ids, const u32 (&rows)[ITEMS], u32 (&to)[ITEMS]) const {
        Index loaded[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            loaded[k] = load_streaming(ids + rows[k]);
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            to[k] = u64(i64(loaded[k])) < segments ? u32(loaded[k]) : ~0u;
    }

    __device__ void divert_to_spares(const u32 (&rows)[ITEMS], u32 (&targets)[ITEMS]) const {
        u32 entries[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            entries[k] = targets[k] < segments ? tallies.spares[targets[k]] : 0;
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (entries[k])
                targets[k] = segments + (entries[k] & low_bits(LEVEL_SHIFT)) +
                             (scramble(rows[k]) >> (33 - (entries[k] >> LEVEL_SHIFT)));
    }

    __device__ void add_rows(const Elements *x, const TaskRange &range, bool has_spares,
                             int *status) const {
        const u32 first = u32(range.begin), count = u32(range.stop - first) * width;
        bool stray = false, too_small = false;
        x += u64(first) * width;
#pragma unroll 1
        for (u32 base = threadIdx.x; base < count; base += ITEMS * TASK_THREADS) {
            Elements loaded[ITEMS];
            u32 rows[ITEMS], targets[ITEMS];
#pragma unroll
            for (int k = 0; k < ITEMS; k++) {
                const u32 i = smaller(base + k * TASK_THREADS, count - 1);
                loaded[k] = load_streaming(x + i);
                rows[k] = first + i / width;
            }
            if (path.wide)
                load_ids((const i64 *)path.indices, rows, targets);
            else
                load_ids((const int *)path.indices, rows, targets);
            if (has_spares)
                divert_to_spares(rows, targets);
#pragma unroll
            for (int k = 0; k < ITEMS; k++) {
                const u32 i = base + k * TASK_THREADS;
                Group group;
#pragma unroll
                for (int j = 0; j < Kind::SIZE; j++)
                    too_small |= Kind::is_too_small(group.at[j] = Kind::encode(loaded[k].get(j)));
                stray |= targets[k] == ~0u;
                if (i < count && targets[k] != ~0u)
                    add(targets[k], i - (rows[k] - first) * width, group, 1);
            }
        }
        raise_flags(status, stray ? FLAG_OUT_OF_RANGE : 0);
        if (too_small)
            tallies.header->too_small = 1;
    }

    __device__ void finish(const TaskRange &range, Elements *out) const {
        constexpr int BATCH = 8;
        const u32 count = u32(range.stop - range.begin) * width;
        const u64 first = range.begin * width;
#pragma unroll 1
        for (u32 base = threadIdx.x; base < count; base += BATCH * TASK_THREADS) {
            Group groups[BATCH];
            u32 sizes[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (const u32 i = base + k * TASK_THREADS; i < count) {
                    groups[k] = totals[first + i];
                    sizes[k] = counts_rows ? tallies.sizes[range.begin + i / width] : 1;
                }
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (const u32 i = base + k * TASK_THREADS; i < count) {
                    Totals<T, Kind::SIZE, HOW> result;
#pragma unroll
                    for (int j = 0; j < Kind::SIZE; j++)
                        result.of[j] = Kind::decode(groups[k].at[j]);
                    const bool is_empty = !Kind::ADDS && is_float<T> && !groups[k].at[0];
                    out[first + i] = result.finished(is_empty ? 0 : sizes[k], fill).packed();
                }
        }
    }

    template <class Task> static __device__ void phase_of_rows(Tasks &tasks, u32 rows, Task task) {
        const int count = tasks.blocks * (rows / MOST_TASK_ROWS / tasks.blocks + 1);
        tasks.phase(count, [&](i64 number) { task(TaskRange(rows, count, number)); });
    }

  public:
    __device__ Scatter(const Path &path, i64 vectors, const ScatterArrays &arrays, Widened<T> fill,
                       Packed<T, N> *out)
        : path(path), segments(u32(path.segments)), samples(u32(path.rows) / ROWS_PER_SAMPLE),
          width(u32(vectors) * (N / Kind::SIZE)), tallies(arrays.tallies, segments, samples),
          totals((Group *)(is_half<T> ? arrays.totals : out)), spares((Group *)arrays.spares),
          fill(fill), counts_rows(Kind::needs_sizes(fill)) {}

    // Returns false in all blocks if the data does not suit atomics. `out` then holds anything.
    __device__ bool run(Tasks &tasks, const Packed<T, N> *x, Packed<T, N> *out, int *status) const {
        const volatile Tallies::Header *header = tallies.header;
        tasks.phase(tasks.blocks, [&](i64 task) {
            tasks.for_share(task, 4 + 2 * i64(segments),
                            [&](i64 i) { ((u32 *)tallies.header)[i] = 0; });
        });
        tasks.phase(tasks.blocks, [&](i64 task) {
            tasks.for_share(task, i64(segments) * width, [&](i64 i) { totals[i] = {}; });
            tasks.for_share(task, i64(samples) * width, [&](i64 i) { spares[i] = {}; });
            tasks.for_share(task, counts_rows ? segments + samples : 0,
                            [&](i64 i) { tallies.sizes[i] = 0; });
            take_sample(TaskRange(samples, tasks.blocks, task));
        });
        tasks.await_earlier_phases();
        const u32 spares_taken = header->spares_taken;
        if (header->too_long)
            return false;

        phase_of_rows(tasks, u32(path.rows), [&](const TaskRange &range) {
            add_rows((const Elements *)x, range, spares_taken, status);
        });
        if (is_same<typename Kind::Cell, f32>) {
            tasks.await_earlier_phases();
            if (header->too_small)
                return false;
        }
        tasks.phase(spares_taken ? tasks.blocks : 0, [&](i64 task) {
            tasks.for_share(task, i64(spares_taken) * width, [&](i64 i) {
                const u32 spare = u32(i / width);
                add(tallies.owners[spare], u32(i % width), spares[i],
                    counts_rows ? tallies.sizes[segments + spare] : 0);
            });
        });
        if (is_half<T> || !Kind::ADDS || counts_rows)
            phase_of_rows(tasks, segments,
                          [&](const TaskRange &range) { finish(range, (Elements *)out); });
        return true;
    }
};
