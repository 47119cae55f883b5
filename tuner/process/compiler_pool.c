#include "tuner/process/compiler_pool.h"

#include "tuner/process/compile_worker.h"
#include "tuner/process/system.h"

#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORKERS = 256 };

typedef struct {
    CompilerPool *pool;
    pthread_t thread;
    Child child;
    pid_t compiling; /* the child, while it holds an order; under the pool's lock */
} Worker;

struct compiler_pool {
    const Workers *children;
    pthread_mutex_t lock;
    pthread_cond_t queued, finished;
    Map binaries;
    Binary *first_queued, **queue_end;
    int queue_length;
    Worker workers[MAX_WORKERS]; /* started as the queue outgrows the idle ones */
    int worker_count, most_workers, idle_count;
    bool closing;
    int newest_major;
    double deadline_seconds;
    Buffer temporary_folder; /* for nvcc, which leaves files behind when it is killed */
    CompileTotals totals;
};

static void set_failure(Binary *binary, int error) {
    binary->error = error;
    buffer_clear(&binary->bytes);
    message_put_text(&binary->bytes, segops_last_error());
}

/* Returns false if the pool is closing. */
static bool set_compiling(Worker *worker, pid_t pid) {
    pthread_mutex_lock(&worker->pool->lock);
    worker->compiling = pid;
    bool open = !worker->pool->closing;
    pthread_mutex_unlock(&worker->pool->lock);
    return open;
}

static Received exchange(Worker *worker, Binary *binary, CompileReply *reply) {
    double deadline = worker->pool->deadline_seconds;
    Received result = RECEIVE_CLOSED;
    if (set_compiling(worker, worker->child.pid)) {
        message_send(worker->child.socket, binary->order.data, binary->order.length);
        result = child_receive(&worker->child, deadline, &binary->bytes);
    }
    if (result == RECEIVED) {
        memcpy(reply, binary->bytes.data, sizeof *reply);
        result = child_receive(&worker->child, deadline, &binary->bytes);
    }
    set_compiling(worker, 0);
    return result;
}

/* Returns whether the child died. */
static bool compile_in_child(Worker *worker, Binary *binary) {
    int error = worker->child.pid
                    ? SEGOPS_OK
                    : child_start(worker->pool->children, COMPILE_WORKER_WORD, &worker->child);
    if (error) {
        set_failure(binary, error);
        return false;
    }
    double start = now_seconds();
    CompileReply reply = {0};
    Received result = exchange(worker, binary, &reply);
    binary->seconds = reply.reused ? 0 : now_seconds() - start;
    binary->error = reply.error;
    binary->compiler_version = reply.compiler_version;
    if (result == RECEIVED)
        return false;
    int signal_number = child_stop(&worker->child);
    error = child_excuse(&worker->child, result);
    if (error) {
        set_failure(binary, error);
        return false;
    }
    binary->timed_out = result == RECEIVE_TIMED_OUT;
    bool crashed = signal_number == SIGSEGV || signal_number == SIGILL || signal_number == SIGFPE;
    if (binary->timed_out)
        error_set("the compiler was still running after %g s", worker->pool->deadline_seconds);
    else
        error_set("the compiler %s (%s)", crashed ? "crashed" : "was ended",
                  signal_number ? strsignal(signal_number) : "exit");
    /* A source can make a compiler hang or crash. Other ends come from outside, or from a lack of
     * memory. */
    set_failure(binary, binary->timed_out || crashed ? SEGOPS_ERR_COMPILE : SEGOPS_ERR_IO);
    return !binary->timed_out;
}

/* A child that has worked before may have died of something else, so only a new one convicts. */
static void compile(Worker *worker, Binary *binary) {
    bool was_used = worker->child.pid;
    if (compile_in_child(worker, binary) && was_used)
        compile_in_child(worker, binary);
}

static Binary *take_queued(CompilerPool *pool) {
    while (!pool->first_queued && !pool->closing)
        pthread_cond_wait(&pool->queued, &pool->lock);
    if (pool->closing)
        return NULL;
    Binary *binary = pool->first_queued;
    pool->first_queued = binary->next_queued;
    if (--pool->queue_length == 0)
        pool->queue_end = &pool->first_queued;
    return binary;
}

static void *run_worker(void *own) {
    Worker *worker = own;
    CompilerPool *pool = worker->pool;
    sigset_t all; /* signals are for the program's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_mutex_lock(&pool->lock);
    for (Binary *binary; (binary = take_queued(pool));) {
        pool->idle_count--;
        pthread_mutex_unlock(&pool->lock);
        compile(worker, binary);
        buffer_free(&binary->order);
        pthread_mutex_lock(&pool->lock);
        pool->idle_count++;
        binary->done = true;
        pool->totals.seconds += binary->seconds;
        ++*(binary->seconds > 0 ? &pool->totals.compiled : &pool->totals.reused);
        pthread_cond_broadcast(&pool->finished);
    }
    pthread_mutex_unlock(&pool->lock);
    child_stop(&worker->child);
    return NULL;
}

int compiler_pool_create(const Workers *workers, int newest_major, double deadline_seconds,
                         CompilerPool **made) {
    TRY(ALLOCATE(*made, 1));
    CompilerPool *pool = *made;
    pool->children = workers;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->queued, NULL);
    pthread_cond_init(&pool->finished, NULL);

    pool->queue_end = &pool->first_queued;
    pool->most_workers = usable_cores() < MAX_WORKERS ? usable_cores() : MAX_WORKERS;
    pool->newest_major = newest_major;
    pool->deadline_seconds = deadline_seconds;
    return map_init(&pool->binaries, 1 << 14);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void release_binary(void *node) {
    Binary *binary = node;
    buffer_free(&binary->bytes);
    buffer_free(&binary->order);
    free(binary);
}

void compiler_pool_free(CompilerPool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    for (int i = 0; i < pool->worker_count; i++)
        if (pool->workers[i].compiling)
            kill(-pool->workers[i].compiling, SIGKILL);
    pthread_cond_broadcast(&pool->queued);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i].thread, NULL);
    if (pool->temporary_folder.length)
        nftw(pool->temporary_folder.data, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    buffer_free(&pool->temporary_folder);
    map_free(&pool->binaries, release_binary);
    free(pool);
}

static void make_temporary_folder(CompilerPool *pool) {
    const char *root = getenv("TMPDIR");
    buffer_printf(&pool->temporary_folder, "%s/segtune-XXXXXX", root && *root ? root : "/tmp");
    if (pool->temporary_folder.failed || !mkdtemp(pool->temporary_folder.data))
        buffer_clear(&pool->temporary_folder);
}

/* Fails only where there is no worker at all. */
static int add_worker(CompilerPool *pool) {
    Worker *worker = &pool->workers[pool->worker_count];
    worker->pool = pool;
    int cause = pthread_create(&worker->thread, NULL, run_worker, worker);
    pool->worker_count += !cause;
    pool->idle_count += !cause;
    return pool->worker_count
               ? SEGOPS_OK
               : FAIL(SEGOPS_ERR_MEMORY, "cannot start a thread: %s", strerror(cause));
}

static int enqueue(CompilerPool *pool, const CompileRequest *request, uint64_t key,
                   const Binary **queued) {
    if (pool->queue_length >= pool->idle_count && pool->worker_count < pool->most_workers)
        TRY(add_worker(pool));
    if (request->source->compiler == COMPILER_NVCC && !pool->temporary_folder.length)
        make_temporary_folder(pool);
    Binary *binary;
    TRY(ALLOCATE(binary, 1));
    compile_order_write(&(CompileOrder){key, pool->newest_major}, request,
                        buffer_text(&pool->temporary_folder), &binary->order);
    if (binary->order.failed) {
        release_binary(binary);
        return FAIL_MEMORY();
    }
    map_insert(&pool->binaries, &binary->node, key);
    *queued = *pool->queue_end = binary;
    pool->queue_end = &binary->next_queued;
    pool->queue_length++;
    pthread_cond_signal(&pool->queued);
    return SEGOPS_OK;
}

int compiler_pool_submit(CompilerPool *pool, const CompileRequest *request, uint64_t key,
                         const Binary **binary) {
    pthread_mutex_lock(&pool->lock);
    *binary = map_find(&pool->binaries, key);
    int error = *binary ? SEGOPS_OK : enqueue(pool, request, key, binary);
    pthread_mutex_unlock(&pool->lock);
    return error;
}

int compiler_pool_submit_step(CompilerPool *pool, Plan *plan, const Step *step,
                              const Binary **binary) {
    UnitKey key;
    TRY(unit_key(plan, step, &key));
    *binary = map_find(&pool->binaries, key.binary);
    if (*binary)
        return SEGOPS_OK;
    Arena arena = {0};
    CompileRequest request;
    int error = unit_request(plan, step, &arena, &request);
    if (!error)
        error = compiler_pool_submit(pool, &request, key.binary, binary);
    arena_free(&arena);
    return error;
}

bool compiler_pool_has(const CompilerPool *pool, uint64_t key) {
    return map_find(&pool->binaries, key);
}

int compiler_pool_wait(CompilerPool *pool, const Binary *binary) {
    pthread_mutex_lock(&pool->lock);
    while (!binary->done)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return binary->error ? FAIL(binary->error, "%s", buffer_text(&binary->bytes)) : SEGOPS_OK;
}

CompileTotals compiler_pool_totals(CompilerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    CompileTotals totals = pool->totals;
    pthread_mutex_unlock(&pool->lock);
    return totals;
}
