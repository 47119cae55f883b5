/* What a kernel built for the host and the emulator know of each other. C and C++ both read it. */
#ifndef TESTS_DOUBLE_DEVICE_MACHINE_H
#define TESTS_DOUBLE_DEVICE_MACHINE_H

enum { EMU_DYNAMIC_SHARED_BYTES = 256 * 1024, EMU_PAGE_BYTES = 4096 };

typedef struct EmuIndex {
    unsigned x, y, z;
} EmuIndex;

/* Lanes only meet in a collective of the same kind. */
typedef enum { EMU_SYNC, EMU_SHUFFLE, EMU_VOTE, EMU_MATCH, EMU_REDUCE } EmuCollective;

/* What the lanes brought to a collective. */
typedef struct {
    unsigned lanes;
    unsigned long long values[32];
} EmuExchange;

typedef struct {
    unsigned threads, votes;
} EmuTally;

typedef struct {
    EmuTally (*barrier)(int vote);
    const EmuExchange *(*exchange)(EmuCollective kind, unsigned mask, unsigned long long value);
    unsigned (*active_mask)(int site);
    void (*cluster_arrive)(void);
    void (*cluster_wait)(void);
    void *(*map_shared)(const void *pointer, unsigned rank);
    void (*yield)(void);
    void (*sleep)(unsigned nanoseconds);
    long long (*clock)(void);
    void (*fault)(int error, const char *why);
} EmuCalls;

typedef struct {
    const char *symbol;
    void (*run)(void **params);
} EmuKernel;

/* Each host library exports one, as `emu_machine`. */
typedef struct {
    /* Set by the library. Shared memory is the running block's; other blocks' is parked. */
    const EmuKernel *kernels; /* ended by a NULL symbol */
    char *static_shared, *static_shared_end, *dynamic_shared;

    /* Set by the emulator. */
    EmuCalls calls;
    EmuIndex thread, block, block_size, grid_size, cluster_size;
    unsigned lane, cluster_rank;
} EmuMachine;

#endif
