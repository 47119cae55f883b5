/* The program runs once, so the costliest kernel must be saved before it is known. Each of the
 * program's own kernels is taken at its first launch, and kept if it leads in GPU time; one that
 * takes the lead later is taken again. So is one whose saved launch turns out to be a small one. */
#include "base/file.h"
#include "base/text.h"
#include "runtime/compile/demangle.h"
#include "tuner/inject/inject.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATTEMPTS = 8, LARGER = 4, LONGER = 2 };

static struct {
    const char *folder;
    bool has_pattern, has_skip;
    regex_t pattern;
    int64_t skip, most_bytes;
} orders;

static KernelRow *saved[MAX_ROWS];
static int saved_count;

/* The launch at hand. */
static struct {
    KernelRow *row;
    Snapshot *snapshot;
    uint64_t threads, earlier_ns;
} taken;

static const char *setting(const char *name) { return getenv(name) ? getenv(name) : ""; }

int choose_start(const char *folder) {
    orders.folder = folder;
    orders.has_pattern = *setting(PATTERN_VARIABLE);
    orders.has_skip = text_to_int(setting(SKIP_VARIABLE), &orders.skip);
    orders.skip = orders.has_skip ? orders.skip : 0;
    if (!text_to_int(setting(BYTES_VARIABLE), &orders.most_bytes) ||
        regcomp(&orders.pattern, setting(PATTERN_VARIABLE), REG_EXTENDED | REG_NOSUB))
        return FAIL(SEGOPS_ERR_ARGUMENT, "the variables SEGTUNE_CAPTURE_* were changed");
    return SEGOPS_OK;
}

void choose_meet(KernelRow *row, const char *symbol) {
    const char *library = caller_library();
    snprintf(row->library, sizeof row->library, "%s", library ? library : "");
    row->is_wanted = !library;
    if (orders.has_pattern) {
        char *name = kernel_full_name(symbol);
        row->is_wanted = name && regexec(&orders.pattern, name, 0, NULL, 0) == 0;
        free(name);
    }
}

static uint64_t threads_of(const Geometry *geometry) {
    return (uint64_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2] *
           (uint64_t)geometry_threads(geometry);
}

static bool leads(const KernelRow *row) {
    double own = row_total_ns(kernel_table, row);
    for (int i = 0; i < saved_count; i++)
        if (row_total_ns(kernel_table, saved[i]) > own)
            return false;
    return true;
}

bool choose_wants(const KernelRow *row, const LaunchCall *call) {
    if (!row->is_wanted || row->attempts == MOST_ATTEMPTS || row->launches <= (uint64_t)orders.skip)
        return false;
    if (!row->is_saved)
        return !row->attempts || orders.has_pattern || leads(row);
    return !orders.has_skip && (orders.has_pattern || leads(row)) &&
           (threads_of(&call->geometry) >= LARGER * row->saved_threads ||
            row->timed.ns > LARGER * row->saved_ns * row->timed.count);
}

static SavedPath folder_of(const KernelRow *row) {
    char number[24];
    snprintf(number, sizeof number, "%td", row - kernel_table->rows);
    return saved_path(orders.folder, number);
}

static void forget(KernelRow *row) {
    row->is_saved = false;
    file_remove_folder(folder_of(row).text);
    for (int i = 0; i < saved_count; i++)
        if (saved[i] == row)
            saved[i] = saved[--saved_count];
}

/* Without a pattern, cheaper kernels give way. */
static int make_room(uint64_t bytes) {
    for (;;) {
        KernelRow *cheapest = NULL;
        uint64_t total = bytes;
        for (int i = 0; i < saved_count; i++) {
            total += saved[i]->saved_bytes;
            if (!cheapest ||
                row_total_ns(kernel_table, saved[i]) < row_total_ns(kernel_table, cheapest))
                cheapest = saved[i];
        }
        if (total <= (uint64_t)orders.most_bytes)
            return SEGOPS_OK;
        if (orders.has_pattern || !cheapest)
            return FAIL(SEGOPS_ERR_RESOURCES, "other kernels have used up the cap; raise --memory");
        forget(cheapest);
    }
}

static int keep(KernelRow *row, uint64_t ns) {
    forget(row);
    TRY(make_room(snapshot_bytes(taken.snapshot)));
    int error = snapshot_write(taken.snapshot, folder_of(row).text);
    if (error) {
        forget(row);
        return error;
    }
    row->saved_ns = ns;
    row->saved_threads = taken.threads;
    row->saved_bytes = snapshot_bytes(taken.snapshot);
    row->is_saved = true;
    saved[saved_count++] = row;
    return SEGOPS_OK;
}

/* What failed once would fail again, and cost as much. */
static void finish(int error) {
    if (error) {
        snprintf(taken.row->cause, sizeof taken.row->cause, "%s", segops_last_error());
        taken.row->attempts = MOST_ATTEMPTS;
    }
    snapshot_free(taken.snapshot);
    taken.snapshot = NULL;
}

bool choose_before(KernelRow *row, const LaunchCall *call) {
    row->attempts++;
    taken.row = row;
    taken.threads = threads_of(&call->geometry);
    int error = snapshot_take(call, orders.most_bytes, &taken.snapshot);
    if (error) {
        finish(error);
        return false;
    }
    cupti.ActivityFlushAll(0);
    taken.earlier_ns = row->timed.ns;
    return true;
}

static int judge(KernelRow *row) {
    TRY(snapshot_wait(taken.snapshot));
    cupti.ActivityFlushAll(0);
    uint64_t ns = row->timed.ns - taken.earlier_ns;
    bool is_kept = row->is_saved ? ns > LONGER * row->saved_ns : orders.has_pattern || leads(row);
    return is_kept ? keep(row, ns) : SEGOPS_OK;
}

void choose_after(CUresult launched) {
    if (launched != CUDA_SUCCESS) {
        driver_fail(launched, "its launch failed");
        snprintf(taken.row->cause, sizeof taken.row->cause, "%s", segops_last_error());
    }
    finish(launched == CUDA_SUCCESS ? judge(taken.row) : SEGOPS_OK);
}
