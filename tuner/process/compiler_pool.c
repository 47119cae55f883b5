#include "tuner/process/compiler_pool.h"

#include "base/file.h"
#include "tuner/process/compile_worker.h"
#include "tuner/process/system.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_WORKERS = 256, PAUSE_NANOSECONDS = 50000000 };

/* nvcc takes minutes for libraries of templates, such as CUTLASS. */
enum { NVCC_DEADLINES = 10 };

typedef struct {
    CompilerPool *pool;
    pthread_t thread;
    Child child;
    /* While the child holds an order; under the pool's lock. */
    pid_t compiling;
    const Binary *binary;
    bool was_killed;         /* to give that binary up */
    double started, starved; /* the clock, and the child's wait for a core until then */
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

/* `binary` is NULL when the child is done with it. Returns false if the pool is closing. */
static bool set_compiling(Worker *worker, const Binary *binary) {
    double starved = binary ? seconds_starved(worker->child.pid) : 0;
    pthread_mutex_lock(&worker->pool->lock);
    worker->compiling = binary ? worker->child.pid : 0;
    worker->binary = binary;
    worker->started = now_seconds();
    worker->starved = starved;
    bool open = !worker->pool->closing;
    pthread_mutex_unlock(&worker->pool->lock);
    return open;
}

static Received exchange(Worker *worker, Binary *binary, CompileReply *reply) {
    double deadline = binary->deadline_seconds;
    Received result = RECEIVE_CLOSED;
    if (set_compiling(worker, binary)) {
        message_send(worker->child.socket, binary->order.data, binary->order.length);
        result = child_receive(&worker->child, deadline, &binary->bytes);
    }
    if (result == RECEIVED) {
        memcpy(reply, binary->bytes.data, sizeof *reply);
        result = child_receive(&worker->child, deadline, &binary->bytes);
    }
    set_compiling(worker, NULL);
    return result;
}

/* Returns whether the child died. */
static bool compile_in_child(Worker *worker, Binary *binary) {
    int error = worker->child.pid ? SEGOPS_OK
                                  : child_start(worker->pool->children, COMPILE_WORKER_WORD,
                                                STDERR_FILENO, &worker->child);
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
    if (result == RECEIVED && !worker->was_killed)
        return false;
    int signal_number = child_stop(&worker->child);
    if (worker->was_killed)
        return false;
    error = child_excuse(&worker->child, result);
    if (error) {
        set_failure(binary, error);
        return false;
    }
    binary->timed_out = result == RECEIVE_TIMED_OUT;
    bool crashed = signal_number == SIGSEGV || signal_number == SIGILL || signal_number == SIGFPE;
    if (binary->timed_out)
        error_set("the compiler was still running after %g s", binary->deadline_seconds);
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

static void unqueue(CompilerPool *pool, Binary *binary) {
    Binary **link = &pool->first_queued;
    while (*link != binary)
        link = &(*link)->next_queued;
    *link = binary->next_queued;
    if (!*link)
        pool->queue_end = link;
    pool->queue_length--;
}

/* `link` is the queue's head or its end. */
static void queue_at(CompilerPool *pool, Binary **link, Binary *binary) {
    binary->state = BINARY_QUEUED;
    binary->next_queued = *link;
    *link = binary;
    if (!binary->next_queued)
        pool->queue_end = &binary->next_queued;
    pool->queue_length++;
    pthread_cond_signal(&pool->queued);
}

static Binary *take_queued(CompilerPool *pool) {
    while (!pool->first_queued && !pool->closing)
        pthread_cond_wait(&pool->queued, &pool->lock);
    if (pool->closing)
        return NULL;
    Binary *binary = pool->first_queued;
    unqueue(pool, binary);
    binary->state = BINARY_COMPILING;
    return binary;
}

static void end_compile(Worker *worker, Binary *binary) {
    CompilerPool *pool = worker->pool;
    pool->totals.seconds += binary->seconds;
    ++*(binary->seconds > 0 ? &pool->totals.compiled : &pool->totals.reused);
    binary->state = worker->was_killed ? BINARY_GIVEN_UP : BINARY_DONE;
    if (!worker->was_killed)
        buffer_free(&binary->order);
    else if (binary->is_needed)
        queue_at(pool, &pool->first_queued, binary);
    worker->was_killed = false;
    pthread_cond_broadcast(&pool->finished);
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
        pthread_mutex_lock(&pool->lock);
        pool->idle_count++;
        end_compile(worker, binary);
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
        file_remove_folder(pool->temporary_folder.data);
    buffer_free(&pool->temporary_folder);
    map_free(&pool->binaries, release_binary);
    free(pool);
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
        file_make_temporary_folder(&pool->temporary_folder); /* nvcc can do without */
    Binary *binary;
    TRY(ALLOCATE(binary, 1));
    binary->deadline_seconds =
        pool->deadline_seconds * (request->source->compiler == COMPILER_NVCC ? NVCC_DEADLINES : 1);
    compile_order_write(&(CompileOrder){key, pool->newest_major}, request,
                        buffer_text(&pool->temporary_folder), &binary->order);
    if (binary->order.failed) {
        release_binary(binary);
        return FAIL_MEMORY();
    }
    map_insert(&pool->binaries, &binary->node, key);
    queue_at(pool, pool->queue_end, binary);
    *queued = binary;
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

int compiler_pool_give(CompilerPool *pool, uint64_t key, Buffer *bytes, int compiler_version) {
    Binary *binary;
    TRY(ALLOCATE(binary, 1));
    *binary = (Binary){.bytes = *bytes, .compiler_version = compiler_version, .state = BINARY_DONE};
    *bytes = (Buffer){0};
    pthread_mutex_lock(&pool->lock);
    map_insert(&pool->binaries, &binary->node, key);
    pthread_mutex_unlock(&pool->lock);
    return SEGOPS_OK;
}

bool compiler_pool_has_idle_core(CompilerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    int wanted = pool->worker_count - pool->idle_count + pool->queue_length;
    pthread_mutex_unlock(&pool->lock);
    return wanted < pool->most_workers;
}

bool compiler_pool_has(const CompilerPool *pool, uint64_t key) {
    return map_find(&pool->binaries, key);
}

static void demand(CompilerPool *pool, Binary *binary) {
    binary->is_needed = true;
    if (binary->state == BINARY_QUEUED)
        unqueue(pool, binary);
    if (binary->state == BINARY_QUEUED || binary->state == BINARY_GIVEN_UP)
        queue_at(pool, &pool->first_queued, binary);
}

/* Returns whether it is too slow. */
static bool give_up_if_slow(CompilerPool *pool, Binary *binary, double patience_seconds) {
    Worker *worker = pool->workers, *end = pool->workers + pool->worker_count;
    while (worker < end && worker->binary != binary)
        worker++;
    if (worker == end || now_seconds() - worker->started <= patience_seconds)
        return false;
    double seconds =
        now_seconds() - worker->started - (seconds_starved(worker->compiling) - worker->starved);
    if (seconds > patience_seconds && !binary->is_needed) {
        kill(-worker->compiling, SIGKILL);
        worker->was_killed = true;
        binary->given_up_after = seconds;
    }
    return seconds > patience_seconds;
}

static Compiles poll_binary(CompilerPool *pool, Binary *binary, double patience_seconds) {
    if (binary->state == BINARY_DONE)
        return COMPILES_DONE;
    if (binary->given_up_after > patience_seconds)
        return COMPILES_TOO_SLOW;
    if (binary->given_up_after > 0 && !binary->is_needed)
        demand(pool, binary);
    return binary->state == BINARY_COMPILING && give_up_if_slow(pool, binary, patience_seconds)
               ? COMPILES_TOO_SLOW
               : COMPILES_PENDING;
}

Compiles compiler_pool_poll(CompilerPool *pool, const BinaryList *binaries,
                            double patience_seconds) {
    Compiles worst = COMPILES_DONE;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < binaries->count; i++) {
        Compiles own = poll_binary(pool, (Binary *)binaries->items[i], patience_seconds);
        worst = own > worst ? own : worst;
    }
    pthread_mutex_unlock(&pool->lock);
    return worst;
}

void compiler_pool_pause(CompilerPool *pool, int *ended) {
    pthread_mutex_lock(&pool->lock);
    if (*ended == pool->totals.compiled + pool->totals.reused)
        wait_briefly(&pool->finished, &pool->lock, PAUSE_NANOSECONDS);
    *ended = pool->totals.compiled + pool->totals.reused;
    pthread_mutex_unlock(&pool->lock);
}

int compiler_pool_wait(CompilerPool *pool, const Binary *binary) {
    pthread_mutex_lock(&pool->lock);
    demand(pool, (Binary *)binary);
    while (binary->state != BINARY_DONE)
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
