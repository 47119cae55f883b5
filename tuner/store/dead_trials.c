#include "tuner/store/dead_trials.h"

#include "base/hash.h"
#include "base/map.h"
#include "cache/publish.h"

#include "tuner/store/trial_log.h"

enum { EXPECTED_FACTS = 1 << 16 };

typedef struct {
    MapNode node;
    uint64_t value;
} Fact;

typedef struct {
    Arena memory;
    Map live;   /* of each op and fingerprint that stays */
    Map latest; /* each project's last fingerprint; for trials that name none, each site's last
                   setup */
    Buffer kept;
    size_t dead_count;
    bool lacks_memory;
} Sweep;

static void set_fact(Sweep *sweep, Map *map, uint64_t key, uint64_t value) {
    Fact *fact = map_find(map, key);
    if (!fact && (fact = arena_alloc(&sweep->memory, 1, sizeof *fact)))
        map_insert(map, &fact->node, key);
    if (fact)
        fact->value = value;
    sweep->lacks_memory |= !fact;
}

#define SITE_KEY(item)                                                                             \
    hash_string(hash_string(hash_string((uint64_t)(item)->sms, (item)->op), (item)->gpu),          \
                (item)->bucket)

static uint64_t group_key(const Trial *trial) {
    return trial->project ? hash_string(trial->project, trial->op) : SITE_KEY(trial);
}

static uint64_t version_of(const Trial *trial) {
    return trial->project ? trial->fingerprint : trial->setup;
}

static int note_latest(const char *line, size_t length, const Trial *trial, void *user) {
    (void)line, (void)length;
    Sweep *sweep = user;
    if (trial)
        set_fact(sweep, &sweep->latest, group_key(trial), version_of(trial));
    return SEGOPS_OK;
}

static void note_present(Sweep *sweep, const Listing *listing, const Projects *projects) {
    for (size_t i = 0; i < projects->count; i++) {
        const Op *op = projects->all[i].op;
        set_fact(sweep, &sweep->latest, hash_string(projects->all[i].id, op->name),
                 op->fingerprint);
        set_fact(sweep, &sweep->live, hash_string(op->fingerprint, op->name), 0);
    }
    for (size_t i = 0; i < listing->count; i++) {
        const Record *record = &listing->records[i];
        if (!freshness_is_outgrown(freshness_of(projects, record)))
            set_fact(sweep, &sweep->live, hash_string(record->fingerprint, record->op), 0);
        else if (!record->project)
            set_fact(sweep, &sweep->latest, SITE_KEY(record), 0);
    }
}

/* A line that cannot be read may be a later release's. */
static int sort_line(const char *line, size_t length, const Trial *trial, void *user) {
    Sweep *sweep = user;
    const Fact *latest = trial ? map_find(&sweep->latest, group_key(trial)) : NULL;
    if (!latest || latest->value == version_of(trial) ||
        (trial->project && map_find(&sweep->live, hash_string(trial->fingerprint, trial->op))))
        buffer_append(&sweep->kept, line, length);
    else
        sweep->dead_count++;
    return buffer_check(&sweep->kept);
}

static int sort_lines(Sweep *sweep, const char *cache_path, const Listing *listing,
                      const Projects *projects) {
    TRY(map_init(&sweep->live, EXPECTED_FACTS));
    TRY(map_init(&sweep->latest, EXPECTED_FACTS));
    TRY(trial_log_each_line(cache_path, &sweep->memory, note_latest, sweep));
    note_present(sweep, listing, projects);
    return sweep->lacks_memory ? FAIL_MEMORY()
                               : trial_log_each_line(cache_path, &sweep->memory, sort_line, sweep);
}

int dead_trials_remove(const char *cache_path, const Listing *listing, const Projects *projects,
                       bool dry_run, size_t *count) {
    Sweep sweep = {0};
    Buffer path = {0};
    int error = trial_log_path(cache_path, &path);
    int fd = error || dry_run ? -1 : trial_log_lock(path.data, 0);
    if (!error)
        error = sort_lines(&sweep, cache_path, listing, projects);
    if (!error && !dry_run && sweep.dead_count) {
        Publisher publisher;
        bool is_overtaken; /* by another prune, which leaves as good a log */
        error = publish_begin(path.data, &publisher);
        if (!error) {
            error = publish(&publisher, buffer_text(&sweep.kept), sweep.kept.length, &is_overtaken);
            publish_end(&publisher);
        }
    }
    if (fd >= 0)
        trial_log_unlock(fd);
    *count = sweep.dead_count;
    map_free(&sweep.live, NULL);
    map_free(&sweep.latest, NULL);
    arena_free(&sweep.memory);
    buffer_free(&sweep.kept);
    buffer_free(&path);
    return error;
}
