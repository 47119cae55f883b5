/* Stored winners as tables for people. */
#ifndef TUNER_MANAGE_WINNERS_H
#define TUNER_MANAGE_WINNERS_H

#include "tuner/manage/freshness.h"

/* Sorts the records, then prints a table for each GPU and op. */
void winners_print(const Cache *cache, Record *records, size_t count, const Projects *projects);

#endif
