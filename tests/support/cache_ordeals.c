#include "tests/support/cache_ordeals.h"

#include "base/file.h"
#include "cache/image.h"
#include "tests/support/cache_samples.h"

#include <lmdb.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PAGE = 4096 };

/* ---- Damage ---- */

static const char *cut_short(Buffer *copy, uint64_t *seed) {
    copy->length = random_below(seed, copy->length);
    if (random_below(seed, 2))
        copy->length -= copy->length % PAGE;
    return "damaged";
}

static const char *flip_bits(Buffer *copy, uint64_t *seed) {
    size_t reach = random_below(seed, 4) ? copy->length : IMAGE_TRAILER_BYTES;
    for (size_t flips = 1 + 2 * random_below(seed, 4); flips; flips--) { /* odd: cannot cancel */
        unsigned char *byte = (unsigned char *)copy->data + copy->length - 1;
        *(byte - random_below(seed, reach)) ^= 1U << random_below(seed, 8);
    }
    return "damaged";
}

static const char *zero_a_page(Buffer *copy, uint64_t *seed) {
    memset(copy->data + PAGE * random_below(seed, copy->length / PAGE), 0, PAGE);
    return "damaged";
}

static const char *repeat_a_page(Buffer *copy, uint64_t *seed) {
    char page[PAGE], *at = copy->data + PAGE * random_below(seed, copy->length / PAGE - 1);
    memcpy(page, at, PAGE);
    memcpy(at + PAGE, page, PAGE);
    return "damaged";
}

static const char *grow(Buffer *copy, uint64_t *seed) {
    buffer_printf(copy, "%*s", (int)random_below(seed, PAGE), "\n");
    return "damaged";
}

static const char *become_newer(Buffer *copy, uint64_t *seed) {
    copy->length -= IMAGE_TRAILER_BYTES;
    memset(copy->data, 0xff, random_below(seed, copy->length)); /* it need not be LMDB at all */
    assert_ok(image_seal(copy, IMAGE_FORMAT + 1 + (uint32_t)random_below(seed, 1000)));
    return "newer format";
}

static const char *become_another_programs(Buffer *copy, uint64_t *seed) {
    static const char *path;
    path = path ? path : temp_path("foreign.lmdb");
    unlink(path);
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi dbi;
    MDB_val key = {sizeof *seed, seed}, value = {random_below(seed, copy->length), copy->data};
    assert_int_equal(mdb_env_create(&env), 0);
    assert_int_equal(mdb_env_open(env, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600), 0);
    assert_int_equal(mdb_txn_begin(env, NULL, 0, &txn), 0);
    assert_int_equal(mdb_dbi_open(txn, NULL, 0, &dbi), 0);
    assert_int_equal(mdb_put(txn, dbi, &key, &value, 0), 0);
    assert_int_equal(mdb_txn_commit(txn), 0);
    mdb_env_close(env);
    buffer_clear(copy);
    assert_ok(file_read(path, SIZE_MAX, copy));
    return "not a segops cache";
}

static void check_refused(const char *path, const Buffer *copy, const char *cause) {
    Cache *cache;
    assert_int_equal(cache_open_memory(copy->data, copy->length, &cache), SEGOPS_ERR_CACHE);
    assert_contains(segops_last_error(), cause);
    assert_ok(file_replace(path, copy->data, copy->length));
    assert_int_equal(cache_open(path, &cache), SEGOPS_ERR_CACHE);
    assert_contains(segops_last_error(), cause);
    assert_contains(segops_last_error(), path);
    assert_null(cache);

    assert_int_equal(store_samples(path, "op", 0, 1), SEGOPS_ERR_CACHE);
    Buffer after = {0};
    assert_ok(file_read(path, SIZE_MAX, &after));
    assert_int_equal(after.length, copy->length);
    assert_memory_equal(after.data, copy->data, copy->length);
    buffer_free(&after);
}

void check_damaged_copies(int copies) {
    static const char *(*const harms[])(Buffer *, uint64_t *) = {
        cut_short, flip_bits,    zero_a_page, repeat_a_page,
        grow,      become_newer, flip_bits,   become_another_programs};
    const char *whole = temp_path("whole.lmdb"), *path = temp_path("damaged.lmdb");
    assert_ok(store_samples(whole, "op", 0, 60));
    Buffer copy = {0};
    uint64_t seed = 1;
    for (int i = 0; i < copies; i++) {
        buffer_clear(&copy);
        assert_ok(file_read(whole, SIZE_MAX, &copy));
        check_refused(path, &copy, harms[(size_t)i % COUNT_OF(harms)](&copy, &seed));
    }
    buffer_free(&copy);
}

/* ---- Many writers ---- */

static const char *shared_path;
static int updates_per_writer;

static void *write_own_records(void *sample) {
    for (int i = 0; i < updates_per_writer; i++) {
        Record record = *(const Record *)sample;
        record.sms = i;
        assert_ok(cache_update(shared_path, &(CacheChange){.records = &record, .record_count = 1}));
    }
    return NULL;
}

static void write_from_two_threads(int process) {
    Record ours = sample_record("main", process), theirs = sample_record("thread", process);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_own_records, &theirs), 0);
    write_own_records(&ours);
    pthread_join(thread, NULL);
}

void check_concurrent_writers(int processes, int updates_each) {
    enum { MOST_PROCESSES = 64, READS = 50 };
    int children[MOST_PROCESSES];
    assert_in_range(processes, 1, MOST_PROCESSES);
    shared_path = temp_path("new/folder/shared.lmdb");
    updates_per_writer = updates_each;
    for (int i = 0; i < processes; i++)
        children[i] = start_child(write_from_two_threads, i);
    assert_ok(cache_update(shared_path, &(CacheChange){0}));
    for (size_t i = 0, seen = 0; i < READS; i++, usleep(1000)) {
        size_t count = count_records(shared_path);
        assert_true(count >= seen);
        seen = count;
    }
    for (int i = 0; i < processes; i++)
        assert_int_equal(finish_child(children[i]), 0);
    assert_int_equal(count_records(shared_path), 2 * processes * updates_each);
}

/* ---- Kills ---- */

enum { STANDING_RECORDS = 500, CHANGING_RECORDS = 20 };

/* Each update sets `trials` of several records to its own number, and is then announced. */
static void write_generations(int announcements) {
    Record records[CHANGING_RECORDS];
    for (int generation = 0;; generation++) {
        for (int i = 0; i < CHANGING_RECORDS; i++) {
            records[i] = sample_record("changing", i);
            records[i].trials = generation;
        }
        CacheChange change = {.records = records, .record_count = CHANGING_RECORDS};
        assert_ok(cache_update(shared_path, &change));
        assert_true(file_write_all(announcements, "+", 1));
    }
}

/* Returns the number of the last update announced. */
static int kill_a_writer(uint64_t *seed) {
    int ends[2], announced = 0;
    char mark;
    assert_int_equal(pipe(ends), 0);
    int child = start_child(write_generations, ends[1]);
    close(ends[1]);
    assert_int_equal(read(ends[0], &mark, 1), 1);
    usleep((useconds_t)random_below(seed, 20000));
    kill(child, SIGKILL);
    assert_int_equal(finish_child(child), 128 + SIGKILL);
    while (read(ends[0], &mark, 1) == 1)
        announced++;
    close(ends[0]);
    return announced;
}

static void check_one_generation(int announced) {
    Cache *cache;
    Arena arena = {0};
    Record *records;
    size_t count;
    assert_int_equal(count_records(shared_path), STANDING_RECORDS + CHANGING_RECORDS);
    assert_ok(cache_open(shared_path, &cache));
    assert_ok(cache_records(cache, "changing", &arena, &records, &count));
    assert_in_range(records[0].trials, announced, announced + 1);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(records[i].trials, records[0].trials);
    arena_free(&arena);
    cache_close(cache);
}

void check_killed_writers(int kills) {
    shared_path = temp_path("kills/c");
    assert_ok(store_samples(shared_path, "standing", 0, STANDING_RECORDS));
    uint64_t seed = 2;
    int while_writing = 0;
    for (int i = 0; i < kills; i++) {
        check_one_generation(kill_a_writer(&seed));
        while_writing += run_shell("ls '%s'.unpublished-*", shared_path).status == 0;
    }
    print_message("%d of %d kills left a half-published file\n", while_writing, kills);
    assert_ok(store_samples(shared_path, "standing", 0, 1));
    assert_string_equal(run_shell("ls -A '%s'", temp_path("kills")).out, "c\nc.lock\n");
}
