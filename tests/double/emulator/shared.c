#include "tests/double/emulator/shared.h"

#include "tests/double/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { JUNK = 0xcd };

typedef struct {
    char *live;
    size_t bytes, parked_at;
} Region;

static Region regions[2]; /* static, then dynamic */
static char *parked;
static size_t parked_bytes, stride;
static unsigned blocks, running;

static size_t whole_pages(size_t bytes) {
    return (bytes + EMU_PAGE_BYTES - 1) / EMU_PAGE_BYTES * EMU_PAGE_BYTES;
}

static void protect_unused_pages(int protection) {
    size_t used = whole_pages(regions[1].bytes);
    mprotect(regions[1].live + used, EMU_DYNAMIC_SHARED_BYTES - used, protection);
}

void shared_begin_grid(const Grid *grid, unsigned cluster_blocks) {
    EmuMachine *machine = grid->machine;
    size_t static_bytes = machine->static_shared_end - machine->static_shared;
    size_t dynamic_pages = whole_pages(grid->dynamic_shared);
    regions[0] = (Region){machine->static_shared, static_bytes, 0};
    regions[1] = (Region){machine->dynamic_shared, grid->dynamic_shared, whole_pages(static_bytes)};
    protect_unused_pages(PROT_NONE);
    memset(machine->dynamic_shared, JUNK, dynamic_pages);

    blocks = cluster_blocks;
    stride = regions[1].parked_at + dynamic_pages;
    if (blocks > 1 && blocks * stride > parked_bytes) {
        free(parked);
        parked_bytes = blocks * stride;
        parked = aligned_alloc(EMU_PAGE_BYTES, parked_bytes);
        if (!parked)
            abort();
    }
}

static char *parking(const Region *region, unsigned rank) {
    return parked + rank * stride + region->parked_at;
}

void shared_begin_cluster(void) {
    running = 0;
    for (size_t i = 0; i < COUNT_OF(regions); i++)
        memset(regions[i].live, JUNK, regions[i].bytes);
    if (blocks > 1 && stride)
        memset(parked, JUNK, blocks * stride);
}

void shared_switch_to(unsigned rank) {
    for (const Region *region = regions; region < regions + COUNT_OF(regions); region++) {
        if (!region->bytes)
            continue;
        memcpy(parking(region, running), region->live, region->bytes);
        memcpy(region->live, parking(region, rank), region->bytes);
    }
    running = rank;
}

void *shared_map(const void *pointer, unsigned rank) {
    for (const Region *region = regions; region < regions + COUNT_OF(regions); region++) {
        size_t offset = (uintptr_t)pointer - (uintptr_t)region->live;
        if (offset < region->bytes && rank < blocks)
            return (rank == running ? region->live : parking(region, rank)) + offset;
    }
    return NULL;
}

bool shared_end_grid(void) {
    protect_unused_pages(PROT_READ | PROT_WRITE); /* LeakSanitizer reads all of a library's data */
    const Region *dynamic = &regions[1];
    for (size_t at = dynamic->bytes; at < whole_pages(dynamic->bytes); at++)
        if (dynamic->live[at] != (char)JUNK)
            return false;
    return true;
}
