/* segtune --shard, with measured and replayed trials, and the merge of its files. */
#include "tests/support/double.h"
#include "tests/support/project.h"
#include "tuner/run/shard.h"

#include <stdlib.h>
#include <string.h>

#define TUNE "segtune --space nap.yaml --json "
#define REPLAY TUNE "--replay whole.trials "
#define WINNERS "| sed 's/,\"fingerprint.*//'"

static void list_share(const SpaceList *spaces, const Shard *shard, JobList *list) {
    Gpu gpu;
    ShardRun run;
    assert_ok(gpu_by_name("h100", &gpu));
    jobs_open(&gpu, spaces, list);
    assert_ok(jobs_add_buckets(list));
    assert_ok(shard_keep_share(&(Settings){.shard = *shard}, list, &run));
}

/* All of accuracy's buckets have one budget, so counts and bytes can both be even. */
static void shares_are_disjoint_complete_and_even(void **state) {
    (void)state;
    SpaceList spaces = {0};
    JobList whole, share;
    assert_ok(spaces_add(&spaces, "accuracy"));
    list_share(&spaces, &(Shard){.count = 1}, &whole);
    static const int counts[] = {2, 3, 5, 8, 100};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        json_t *seen = json_object();
        size_t fair = whole.count / (size_t)counts[i], slack = 1 + fair / 8;
        for (int index = 0; index < counts[i]; index++) {
            list_share(&spaces, &(Shard){.index = index, .count = counts[i]}, &share);
            assert_in_range(share.count, fair > slack ? fair - slack : 0, fair + slack);
            FOR_EACH_JOB (job, &share) {
                assert_null(json_object_get(seen, job->site.key));
                json_object_set_new(seen, job->site.key, json_true());
            }
            jobs_free(&share);
        }
        assert_int_equal(json_object_size(seen), whole.count);
        json_decref(seen);
    }
    jobs_free(&whole);
    spaces_free(&spaces);
}

static void large_bucket_gets_a_shard_to_itself(void **state) {
    (void)state;
    project_edit("nap.yaml", "384]", "2**30]");
    SpaceList spaces = {0};
    JobList share;
    assert_ok(spaces_add(&spaces, project_path("nap.yaml")));
    list_share(&spaces, &(Shard){.count = 2}, &share);
    assert_int_equal(share.count, 1);
    assert_string_equal(share.jobs[0].site.key, "n=321..");
    jobs_free(&share);
    spaces_free(&spaces);
}

static void merged_shards_equal_one_run(void **state) {
    (void)state;
    project_run(0, TUNE "--cache whole");
    for (int i = 0; i < 3; i++)
        assert_json_int(project_json(0, TUNE "--shard %d/3 --cache s%d", i, i), "tuned", 2);
    Ran partial = project_run(1, "segtune merge s0 s2 --cache c");
    assert_contains(partial.err, "shard 1/3 of run nap ");
    assert_contains(partial.err, "on Test Double is missing");
    project_run(0, "segtune merge s1 --cache c");
    assert_string_equal(project_run(0, "segtune export c " WINNERS).out,
                        project_run(0, "segtune export whole " WINNERS).out);
    assert_string_equal(project_run(0, "segtune export c").err, "");
    assert_json_int(project_json(0, TUNE "--cache c"), "fresh", 6);
}

static void shards_may_outnumber_buckets(void **state) {
    (void)state;
    project_run(0, TUNE "--cache whole");
    project_run(0, "export SEGOPS_DOUBLE=no_device; for i in 0 1 2 3 4 5 6 7; do " REPLAY
                   "--shard $i/8 --cache s$i.lmdb || exit; done");
    assert_json_int(project_json(0, "segtune merge s?.lmdb --cache c --json"), "records", 6);
    assert_json_text(project_json(0, "segtune show --cache c --json"), "records.0.timer", "replay");
    assert_json_int(project_json(1, "segtune merge s[0-6].lmdb --cache d --json"),
                    "missing_shards.0.shard", 7);
    assert_json_int(project_json(0, TUNE "--cache c"), "tuned", 6); /* a GPU measures them again */
}

static void replay_says_when_the_log_lacks_a_data_set(void **state) {
    (void)state;
    project_run(0, TUNE "--cache whole --only n==64 && echo 'data: {added: {}}' >>nap.yaml");
    assert_contains(project_run(1, REPLAY "--cache c").err, "the log has no trial that");
}

static void auto_reads_slurm_and_open_mpi(void **state) {
    (void)state;
#define ARRAY(id, min, max, step, count)                                                           \
    "SLURM_ARRAY_TASK_ID=" #id " SLURM_ARRAY_TASK_MIN=" #min " SLURM_ARRAY_TASK_MAX=" #max         \
    " SLURM_ARRAY_TASK_STEP=" #step " SLURM_ARRAY_TASK_COUNT=" #count
    static const char *const cases[][2] = {
        {ARRAY(2, 0, 3, 1, 4) " SLURM_PROCID=0 SLURM_NTASKS=8", "2-of-4"},
        {ARRAY(1, 1, 3, 1, 3), "0-of-3"},
        {ARRAY(30, 10, 30, 10, 3), "2-of-3"},
        {ARRAY(1, 0, 2, 1, 3) " SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", "3-of-6"},
        {"SLURM_ARRAY_TASK_ID=1 SLURM_ARRAY_TASK_MAX=4", "1-of-5"},
        {"SLURM_PROCID=1 SLURM_NTASKS=2", "1-of-2"},
        {"SLURM_PROCID=2 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=3", "2-of-3"},
        {"SLURM_PROCID=0 SLURM_NTASKS=1 OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4", "3-of-4"},
    };
    project_run(0, TUNE "--cache whole");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_json_text(project_json(0, "%s " REPLAY "--shard auto --cache c", cases[i][0]),
                         "cache", format_text("c.%s.shard", cases[i][1]));
    assert_contains(project_run(2, ARRAY(5, 0, 5, 1, 3) " " TUNE "--shard auto").err,
                    "without gaps");
    assert_contains(project_run(2, TUNE "--shard auto").err, "SLURM_ARRAY_TASK_ID");
    static const char *const bad[] = {"2/2", "1", "-1/2", "0/0", "a/b", "0/2/3"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_contains(project_run(2, TUNE "--shard=%s", bad[i]).err, "from 0 to N-1");
}

#define BOTH_TASKS(command)                                                                        \
    "export SLURM_NTASKS=2; failed=0; for i in 0 1; do SLURM_PROCID=$i " command                   \
    " --shard auto --cache c >$i.json || failed=1; done; exit $failed"
#define MERGE "segtune merge c.*.shard --json --cache "

static void shards_build_on_the_cache_that_they_are_named_after(void **state) {
    (void)state;
    project_run(0, TUNE "--cache c --only 'n != 64'");
    project_run(0, BOTH_TASKS(TUNE));
    assert_json_int(project_json(0, "cat 1.json"), "tuned", 1);
    assert_json_int(project_json(0, "cat 0.json"), "fresh", 3);
    assert_json_int(project_json(0, MERGE "other"), "records", 6);
    project_run(0, MERGE "c && rm c.*.shard");
    project_edit("nap.yaml", "8 - way", "9 - way");
    project_run(0, BOTH_TASKS("segtune --refresh"));
    project_run(0, MERGE "refreshed");
    assert_json_int(project_json(0, TUNE "--cache refreshed"), "fresh", 6);
}

static void failed_shards_are_missing_until_they_succeed(void **state) {
    (void)state;
    project_edit("nap.yaml", "block: 32", "block: 2048");
    project_run(1, BOTH_TASKS(TUNE));
    assert_int_equal(json_array_size(json_at(project_json(1, MERGE "merged"), "missing_shards")),
                     2);
    project_edit("nap.yaml", "block: 2048", "block: 32");
    project_run(0, BOTH_TASKS(TUNE));
    assert_json_int(project_json(0, MERGE "merged"), "records", 6);
}

static void shards_on_different_models_do_not_make_a_whole(void **state) {
    (void)state;
    project_run(0, BOTH_TASKS("SEGOPS_DOUBLE=mixed " TUNE "--devices $i"));
    Ran ran = project_run(1, MERGE "merged");
    assert_contains(ran.err, "on Test Double is missing");
    assert_contains(ran.err, "on Test Double B is missing");
}

int main(void) {
    static const char *const variables[] = {"SLURM_ARRAY_TASK_ID",    "SLURM_PROCID",
                                            "SLURM_STEP_NUM_TASKS",   "SLURM_LOCALID",
                                            "SLURM_ARRAY_TASK_MIN",   "SLURM_ARRAY_TASK_STEP",
                                            "SLURM_ARRAY_TASK_COUNT", "OMPI_COMM_WORLD_RANK"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]); /* the tests may themselves run in a job */
    use_double("");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_are_disjoint_complete_and_even),
        project_test(large_bucket_gets_a_shard_to_itself),
        project_test(merged_shards_equal_one_run),
        project_test(shards_may_outnumber_buckets),
        project_test(replay_says_when_the_log_lacks_a_data_set),
        project_test(auto_reads_slurm_and_open_mpi),
        project_test(shards_build_on_the_cache_that_they_are_named_after),
        project_test(failed_shards_are_missing_until_they_succeed),
        project_test(shards_on_different_models_do_not_make_a_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
