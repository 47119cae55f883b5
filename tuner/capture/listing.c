#include "tuner/capture/listing.h"

#include "tuner/capture/paths.h"
#include "tuner/inject/table.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Reading *reading;
    Listing listing;
    StringMap by_symbol;
} Merge;

/* The program could have written anywhere in its table. */
#define TEXT_IN(reading, field)                                                                    \
    (*(field) ? reading_copy(reading, field, strnlen(field, sizeof(field))) : NULL)

static Listed *listed_for(Merge *merge, const char *symbol, size_t length) {
    struct string_map_slot *slot =
        string_map_slot(merge->reading, &merge->by_symbol, symbol, length);
    if (!slot->value) {
        Listed *added = slot->value = NEW(merge->reading, Listed);
        added->name = name_of_kernel(merge->reading, slot->key);
    }
    return slot->value;
}

static void add_row(Merge *merge, const KernelTable *table, uint32_t index, const char *folder) {
    const KernelRow *row = &table->rows[index];
    const char *symbol = table->names + row->symbol % NAME_POOL_BYTES;
    Listed *listed = listed_for(merge, symbol,
                                strnlen(symbol, (size_t)(table->names + NAME_POOL_BYTES - symbol)));
    uint64_t plain = row->launches > row->timed.count ? row->launches : row->timed.count;
    listed->ns += row_total_ns(table, row);
    listed->launches += (double)plain + (double)row->timed_in_graphs.count * row_graph_scale(table);
    listed->launches_outside_graphs += (double)row->launches;
    listed->is_estimate |=
        row->timed.count < plain || (row->timed_in_graphs.count && row_graph_scale(table) > 1);
    listed->is_wanted |= row->is_wanted;
    listed->library = listed->library ? listed->library : TEXT_IN(merge->reading, row->library);
    listed->cause = listed->cause ? listed->cause : TEXT_IN(merge->reading, row->cause);
    if (row->longest_ns > listed->longest_ns && row->threads > 0 && table->gpu.threads_per_sm > 0) {
        listed->longest_ns = row->longest_ns;
        listed->resources = kernel_resources(&(KernelInfo){.registers = row->registers},
                                             &table->gpu, row->threads, row->shared_bytes);
    }
    if (row->is_saved && (!listed->saved || row->saved_ns > listed->saved_ns)) {
        listed->saved = reading_format(merge->reading, "%s/%u", folder, index);
        listed->saved_ns = row->saved_ns;
    }
}

static void add_table(Merge *merge, const char *folder) {
    Listing *listing = &merge->listing;
    Mapped file;
    listing->processes++;
    if (file_map(reading_format(merge->reading, "%s/" TABLE_FILE, folder), &file)) {
        listing->failure = reading_format(merge->reading, "%s", segops_last_error());
        return;
    }
    const KernelTable *table = (const KernelTable *)file.bytes;
    if (file.length != sizeof *table ||
        memcmp(table->version, SEGOPS_VERSION, sizeof SEGOPS_VERSION) != 0) {
        listing->failure = "the disk is full, or " INJECTED_LIBRARY " is of another release";
    } else {
        listing->failure =
            listing->failure ? listing->failure : TEXT_IN(merge->reading, table->failure);
        for (uint32_t i = 0; i < table->row_count && i < MAX_ROWS; i++)
            add_row(merge, table, i, folder);
    }
    file_unmap(&file);
}

static int by_time(const void *left, const void *right) {
    const Listed *a = left, *b = right;
    return a->ns != b->ns ? (a->ns < b->ns ? 1 : -1) : strcmp(a->name, b->name);
}

Listing listing_read(Reading *reading, const char *folder) {
    Merge merge = {.reading = reading};
    Texts processes = paths_in(reading, folder, "process-*");
    for (int i = 0; i < processes.count; i++)
        add_table(&merge, processes.items[i]);
    Listing *listing = &merge.listing;
    listing->kernels = NEW_ARRAY(reading, Listed, merge.by_symbol.count + 1);
    for (size_t i = 0; i < merge.by_symbol.count; i++)
        listing->kernels[listing->count++] = *(Listed *)merge.by_symbol.slots[i].value;
    qsort(listing->kernels, (size_t)listing->count, sizeof(Listed), by_time);
    return *listing;
}
