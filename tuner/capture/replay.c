/* Replays a launch as it was, and then a few times for each array with other contents there. That
 * shows what before and after cannot: an output that held its result already, one that is written
 * in part, and a variable that plays no part. Other contents can make a kernel fault or hang, so a
 * child process does this, and another goes on where that one ended. */
#include "base/file.h"
#include "base/hash.h"
#include "base/types.h"
#include "runtime/plan/number.h"
#include "tuner/capture/stage.h"
#include "tuner/process/system.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AS_IT_WAS = -1, STEP_SECONDS = 60, REPEATS = 8, SPOILING_BITS = 0x55, WORD_BYTES = 8 };

/* Shared with the child. */
typedef struct {
    int step; /* AS_IT_WAS, then each array */
    int error;
    char message[ERROR_MESSAGE_BYTES];
    Layout layout;
} Progress;

SavedPath array_path(const Draft *draft, const SavedArray *array, bool after) {
    if (array->kept_bytes == draft->launch->regions[array->region].bytes &&
        (after || !array->is_spoiled))
        return region_path(draft->folder, array->region,
                           after && draft->launch->regions[array->region].is_changed);
    char name[MAX_NAME_BYTES + 8];
    snprintf(name, sizeof name, "%s.%s", array->name, after ? "after" : "before");
    return saved_path(draft->folder, name);
}

static double real_at(ParamType type, const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, type.bytes);
    return (double)number_load(type, word);
}

/* Far wider than the tuner's check: it only tells rounding from another result. */
static double leeway_of(const Draft *draft, const SavedArray *array, segops_type type) {
    ParamType element = param_type_of(type);
    const char *before = array_before(draft, array), *after = array_after(draft, array);
    double peak = 0;
    for (int64_t at = 0; at + element.bytes <= array->bytes; at += element.bytes)
        if (memcmp(before + at, after + at, element.bytes) != 0 &&
            isfinite(real_at(element, after + at)))
            peak = fmax(peak, fabs(real_at(element, after + at)));
    return !isnormal(peak) ? 0
                           : peak * (element.bytes == 8   ? 1e-9
                                     : element.bytes == 4 ? 1e-3
                                                          : 0.1);
}

/* Elements that are equal to those of `untouched` pass too, unless that is NULL. */
static bool is_near(const Draft *draft, const SavedArray *array, segops_type type, const char *got,
                    const char *untouched) {
    const char *after = array_after(draft, array);
    size_t size = (size_t)type_info[type].bytes;
    double leeway = -1;
    if (memcmp(got, after, (size_t)array->bytes) == 0)
        return true;
    for (int64_t at = 0; at + (int64_t)size <= array->bytes; at += (int64_t)size) {
        if (memcmp(got + at, after + at, size) == 0 ||
            (untouched && memcmp(got + at, untouched + at, size) == 0))
            continue;
        if (!type_info[type].is_float)
            return false;
        leeway = leeway < 0 ? leeway_of(draft, array, type) : leeway;
        if (!(fabs(real_at(param_type_of(type), got + at) -
                   real_at(param_type_of(type), after + at)) <= leeway))
            return false;
    }
    return true;
}

/* Bytes that differ between runs only as rounded floats would are taken for those. Too narrow a
 * type only makes the check stricter, so the narrowest comes first. */
static bool infer_type(const Draft *draft, int index, SavedArray *array, const char *got) {
    const struct {
        segops_type type;
        const char *in_name;
    } floats[] = {{SEGOPS_BF16, "loat16"}, {SEGOPS_F16, "alf"}, {SEGOPS_F32, ""}, {SEGOPS_F64, ""}};
    for (size_t i = 0; !array->is_typed && i < COUNT_OF(floats); i++) {
        int size = type_info[floats[i].type].bytes;
        bool fits = array->bytes % size == 0 && strstr(draft->name, floats[i].in_name);
        for (int p = 0; p < draft->launch->pointer_count; p++)
            fits &= draft->layout.array_of[p] != index ||
                    (draft->launch->pointers[p].offset - array->start) % size == 0;
        if (fits && is_near(draft, array, floats[i].type, got, NULL)) {
            array->type = floats[i].type;
            return array->is_inferred = true;
        }
    }
    return false;
}

static bool is_variable(const Draft *draft, int index) {
    return draft->launch->regions[draft->layout.arrays[index].region].variable;
}

/* For an array that came out otherwise than in the program. */
static int judge_difference(Draft *draft, Stage *stage, int index) {
    SavedArray *array = &draft->layout.arrays[index];
    uint64_t first = hash_bytes(0, stage->read, (size_t)array->bytes), later = first;
    for (int run = 0; run < REPEATS && later == first; run++) {
        TRY(stage_run(stage, AS_IT_WAS, NULL));
        TRY(stage_read(stage, index));
        later = hash_bytes(0, stage->read, (size_t)array->bytes);
    }
    if (later == first)
        return FAIL(SEGOPS_ERR_DATA, "it gives another %s", array->name);
    return infer_type(draft, index, array, stage->read)
               ? SEGOPS_OK
               : FAIL(SEGOPS_ERR_RESOURCES,
                      "%s differs from run to run by more than rounding, so no result could be "
                      "checked",
                      array->name);
}

static int replay_as_it_was(Draft *draft, Stage *stage) {
    TRY(stage_run(stage, AS_IT_WAS, NULL));
    for (int i = 0; i < draft->layout.count; i++) {
        SavedArray *array = &draft->layout.arrays[i];
        if (is_variable(draft, i)) {
            array->role = stage->arrays[i].address ? ARG_CONSTANT : ARG_SCRATCH;
            continue;
        }
        TRY(stage_check_margins(stage, i));
        TRY(stage_read(stage, i));
        if (!is_near(draft, array, array->type, stage->read, NULL))
            TRY(judge_difference(draft, stage, i));
    }
    return SEGOPS_OK;
}

static int outputs_match(const Draft *draft, Stage *stage, int except, bool *match) {
    *match = true;
    for (int i = 0; *match && i < draft->layout.count; i++) {
        const SavedArray *array = &draft->layout.arrays[i];
        if (i == except || !role_is_output(array->role))
            continue;
        TRY(stage_read(stage, i));
        *match = is_near(draft, array, array->type, stage->read, NULL);
    }
    return SEGOPS_OK;
}

/* It must give the very same bits without the variable, as a small effect is an effect. */
static int try_variable(Draft *draft, Stage *stage, int index) {
    bool is_idle = true;
    TRY(stage_run(stage, index, stage->arrays[index].initial));
    for (int i = 0; is_idle && i < draft->layout.count; i++) {
        const SavedArray *array = &draft->layout.arrays[i];
        if (is_variable(draft, i))
            continue;
        TRY(stage_read(stage, i));
        is_idle = memcmp(stage->read, array_after(draft, array), (size_t)array->bytes) == 0;
    }
    draft->layout.arrays[index].role = is_idle ? ARG_SCRATCH : ARG_CONSTANT;
    return SEGOPS_OK;
}

/* The change is small, since the array may well hold indices. */
static int find_rewriting(Draft *draft, Stage *stage, int index, char *contents) {
    SavedArray *array = &draft->layout.arrays[index];
    memcpy(contents, array_before(draft, array), (size_t)array->bytes);
    for (int64_t at = 0; at < array->bytes;
         at += array->is_typed ? type_info[array->type].bytes : WORD_BYTES)
        contents[at] ^= 1;
    TRY(stage_run(stage, index, contents));
    TRY(stage_read(stage, index));
    if (memcmp(stage->read, contents, (size_t)array->bytes) != 0)
        array->role = ARG_INOUT;
    return SEGOPS_OK;
}

typedef struct {
    int64_t bytes, end; /* how much, and up to where */
    bool has_nonzero;
} Written;

/* `spoiled` went in and `got` came out. Puts right in `spoiled` what the launch left alone. False
 * if the program's launch wrote there: then what it writes depends on what it finds. */
static bool find_written(const Draft *draft, const SavedArray *array, char *spoiled,
                         const char *got, Written *written) {
    const char *before = array_before(draft, array), *after = array_after(draft, array);
    size_t size = (size_t)type_info[array->type].bytes;
    for (int64_t at = 0; at < array->bytes; at += (int64_t)size)
        if (memcmp(got + at, spoiled + at, size) != 0) {
            written->bytes += (int64_t)size;
            written->end = at + (int64_t)size;
            written->has_nonzero =
                written->has_nonzero || memcmp(after + at, &(uint64_t){0}, size) != 0;
        } else if (memcmp(before + at, after + at, size) == 0) {
            memcpy(spoiled + at, after + at, size);
        } else {
            return false;
        }
    return true;
}

/* A sum can swallow one wrong start and a maximum another, so this tries NaN, the largest, the
 * smallest and zero in the bytes that are spoiled. */
static int ignores_contents(Draft *draft, Stage *stage, int index, const char *spoiled,
                            bool *ignores) {
    static const unsigned char fills[] = {0xff, 0x7f, 0x80, 0};
    const SavedArray *array = &draft->layout.arrays[index];
    const char *after = array_after(draft, array);
    char *contents = stage->read;
    *ignores = true;
    for (size_t i = 0; *ignores && i < COUNT_OF(fills); i++) {
        for (int64_t at = 0, end = array->bytes; at < end; at++)
            contents[at] = (char)(spoiled[at] == after[at] ? after[at] : fills[i]);
        TRY(stage_run(stage, index, contents));
        TRY(outputs_match(draft, stage, AS_IT_WAS, ignores));
    }
    return SEGOPS_OK;
}

/* The tuner takes no `out` array of zeros, as a kernel could get that right by chance. */
static int try_spoiled(Draft *draft, Stage *stage, int index, char *spoiled) {
    SavedArray *array = &draft->layout.arrays[index];
    const char *after = array_after(draft, array);
    Written written = {0};
    bool others_match, ignores;
    for (int64_t at = 0, end = array->bytes; at < end; at++)
        spoiled[at] = (char)(after[at] ^ SPOILING_BITS);
    TRY(stage_run(stage, index, spoiled));
    TRY(outputs_match(draft, stage, index, &others_match));
    TRY(stage_read(stage, index));
    if (!others_match || !is_near(draft, array, array->type, stage->read, spoiled) ||
        !find_written(draft, array, spoiled, stage->read, &written))
        return SEGOPS_OK;
    TRY(ignores_contents(draft, stage, index, spoiled, &ignores));
    if (ignores && written.bytes == written.end && written.has_nonzero) {
        array->role = ARG_OUT;
        array->kept_bytes = written.end;
        return SEGOPS_OK;
    }
    array->is_spoiled =
        ignores || memcmp(array_before(draft, array), after, (size_t)array->bytes) == 0;
    return array->is_spoiled
               ? file_replace(array_path(draft, array, false).text, spoiled, (size_t)array->bytes)
               : SEGOPS_OK;
}

static int try_array(Draft *draft, Stage *stage, int index) {
    SavedArray *array = &draft->layout.arrays[index];
    if (is_variable(draft, index))
        return array->role == ARG_CONSTANT ? try_variable(draft, stage, index) : SEGOPS_OK;
    char *contents;
    int error = ALLOCATE(contents, array->bytes);
    if (!error && array->role == ARG_IN && !array->is_const)
        error = find_rewriting(draft, stage, index, contents);
    if (!error && array->role == ARG_INOUT)
        error = try_spoiled(draft, stage, index, contents);
    free(contents);
    return error;
}

static _Noreturn void work(Draft *draft, Progress *progress) {
    static Stage stage;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(STEP_SECONDS);
    int error = stage_open(draft, &stage);
    for (; !error && progress->step < draft->layout.count; progress->step += !error) {
        alarm(STEP_SECONDS);
        error = progress->step == AS_IT_WAS ? replay_as_it_was(draft, &stage)
                                            : try_array(draft, &stage, progress->step);
        progress->layout = draft->layout;
    }
    snprintf(progress->message, sizeof progress->message, "%s", segops_last_error());
    progress->error = error;
    _exit(0);
}

static int run_child(Draft *draft, Progress *progress) {
    int status = 0;
    pid_t child = fork();
    if (child < 0)
        return FAIL(SEGOPS_ERR_IO, "cannot start a process: %s", strerror(errno));
    if (child == 0)
        work(draft, progress);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    draft->layout = progress->layout;
    if (WIFSIGNALED(status))
        return FAIL(SEGOPS_ERR_DATA, "%s",
                    WTERMSIG(status) == SIGALRM ? "it does not end" : strsignal(WTERMSIG(status)));
    return progress->error ? FAIL(progress->error, "%s", progress->message) : SEGOPS_OK;
}

static bool has_nan(const Draft *draft, const SavedArray *array) {
    const char *after = array_after(draft, array);
    ParamType type = param_type_of(array->type);
    for (int64_t at = 0; type_info[array->type].is_float && at < array->kept_bytes;
         at += type.bytes)
        if ((after[at + type.bytes - 1] & 0x7c) == 0x7c && isnan(real_at(type, after + at)))
            return true;
    return false;
}

int replay_layout(Draft *draft) {
    Layout *layout = &draft->layout;
    for (SavedArray *array = layout->arrays; array < layout->arrays + layout->count; array++) {
        bool is_changed = memcmp(array_before(draft, array), array_after(draft, array),
                                 (size_t)array->bytes) != 0;
        array->role = is_changed ? ARG_INOUT : ARG_IN;
        array->kept_bytes = array->bytes;
    }
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return FAIL_MEMORY();
    progress->step = AS_IT_WAS;
    progress->layout = *layout;
    int error = run_child(draft, progress);
    while (error == SEGOPS_ERR_DATA && progress->step != AS_IT_WAS)
        error = ++progress->step < layout->count ? run_child(draft, progress) : SEGOPS_OK;
    munmap(progress, sizeof *progress);
    for (SavedArray *array = layout->arrays; !error && array < layout->arrays + layout->count;
         array++)
        array->has_nan = role_is_output(array->role) && has_nan(draft, array);
    return error;
}
