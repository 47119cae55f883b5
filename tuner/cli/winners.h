/* Stored winners as tables for people. */
#ifndef TUNER_CLI_WINNERS_H
#define TUNER_CLI_WINNERS_H

#include "tuner/store/freshness.h"

/* Sorts the records, then prints a table for each GPU and op. */
void winners_print(const Cache *cache, Record *records, size_t count, const Projects *projects);

#endif
