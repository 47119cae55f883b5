#include "base/hash.h"
#include "tuner/inject/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

KernelTable *kernel_table;

static _Atomic(MapNode *) heads[MAX_ROWS];
static Map rows = MAP_OVER(heads);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The file's blocks are reserved, or a full disk would end the program with SIGBUS. */
int rows_open(const char *folder) {
    SavedPath path = saved_path(folder, TABLE_FILE);
    int fd = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path.text, strerror(errno));
    int code = posix_fallocate(fd, 0, sizeof *kernel_table);
    void *mapped =
        code ? MAP_FAILED
             : mmap(NULL, sizeof *kernel_table, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (mapped == MAP_FAILED)
        return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path.text, strerror(code ? code : errno));
    kernel_table = mapped;
    memcpy(kernel_table->version, SEGOPS_VERSION, sizeof SEGOPS_VERSION);
    return SEGOPS_OK;
}

static KernelRow *add_row(const char *symbol, uint64_t key) {
    KernelTable *table = kernel_table;
    size_t bytes = strlen(symbol) + 1;
    if (table->row_count == MAX_ROWS || bytes > NAME_POOL_BYTES - table->name_bytes) {
        snprintf(table->failure, sizeof table->failure, "only its first %u kernels are listed",
                 table->row_count);
        return NULL;
    }
    KernelRow *row = &table->rows[table->row_count];
    row->symbol = table->name_bytes;
    memcpy(table->names + row->symbol, symbol, bytes);
    table->name_bytes += (uint32_t)bytes;
    table->row_count++;
    map_insert(&rows, &row->node, key);
    return row;
}

KernelRow *row_of(const char *symbol) {
    uint64_t key = hash_string(0, symbol);
    KernelRow *row = map_find(&rows, key);
    if (row)
        return row;
    pthread_mutex_lock(&lock);
    row = map_find(&rows, key);
    row = row ? row : add_row(symbol, key);
    pthread_mutex_unlock(&lock);
    return row;
}

static void add_record(const KernelRecord *record) {
    KernelRow *row = record->name ? row_of(record->name) : NULL;
    if (!row || !record->start || record->end <= record->start)
        return;
    Timed *timed = record->graphId ? &row->timed_in_graphs : &row->timed;
    uint64_t ns = record->end - record->start;
    if (record->graphId && graphs_have_overwritten(record->correlationId))
        ns = timed->count ? timed->ns / timed->count : 0;
    timed->ns += ns;
    timed->count++;
    pthread_mutex_lock(&lock);
    if (ns > row->longest_ns) {
        row->longest_ns = ns;
        row->registers = record->registersPerThread;
        row->threads = record->blockX * record->blockY * record->blockZ;
        row->shared_bytes = record->staticSharedMemory + record->dynamicSharedMemory;
    }
    pthread_mutex_unlock(&lock);
}

void CUPTIAPI rows_take_records(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                size_t used) {
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL;
         cupti.ActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            add_record((const KernelRecord *)record);
    cupti_free_buffer(buffer);
}
