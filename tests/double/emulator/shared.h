/* Shared memory. Kernels find the running block's at fixed addresses; that of the cluster's other
 * blocks is parked elsewhere. */
#ifndef TESTS_DOUBLE_EMULATOR_SHARED_H
#define TESTS_DOUBLE_EMULATOR_SHARED_H

#include "tests/double/emulator/emulator.h"

void shared_begin_grid(const Grid *grid, unsigned cluster_blocks);
/* Fills each block's memory with junk. The block of rank 0 is the running one. */
void shared_begin_cluster(void);
void shared_switch_to(unsigned rank);
/* Where the running block finds that address of another. NULL if either is not valid. */
void *shared_map(const void *pointer, unsigned rank);
/* False if something was written between the end of the dynamic memory and that of its page. */
bool shared_end_grid(void);

#endif
