/* What a cache must survive. `make test` runs these briefly, and `make stress` at length. */
#ifndef TESTS_SUPPORT_CACHE_ORDEALS_H
#define TESTS_SUPPORT_CACHE_ORDEALS_H

/* Each copy is refused with a cause, and an update leaves it as it is. */
void check_damaged_copies(int copies);
/* Processes of two threads each write at once; no record is lost, and readers see whole files. */
void check_concurrent_writers(int processes, int updates_each);
/* A writer that is killed at a random moment leaves the old cache or the new one. */
void check_killed_writers(int kills);

#endif
