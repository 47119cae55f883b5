#include "base/file.h"
#include "runtime/expr/lex.h"
#include "runtime/space/files.h"
#include "tuner/capture/draft.h"
#include "tuner/process/child.h"
#include "tuner/process/system.h"
#include "tuner/segtune.h"

#include <unistd.h>

enum { MAX_LAUNCH_FILE_BYTES = 16 << 20, MOST_LAYOUTS = 6 };

typedef struct {
    Draft draft;
    Buffer *notes;
    bool wants_hints;
} Work;

static void check(Draft *draft, int error) {
    if (error)
        reading_escape(&draft->reading, error);
}

static int map_region(const Draft *draft, int region, bool after, Mapped *file) {
    SavedPath path = region_path(draft->folder, region, after);
    TRY(file_map(path.text, file));
    return (int64_t)file->length == draft->launch->regions[region].bytes
               ? SEGOPS_OK
               : FAIL(SEGOPS_ERR_ARGUMENT, "%s does not have the size that it was saved with",
                      path.text);
}

static int load(Draft *draft) {
    Buffer *text = &draft->reading.scratch;
    TRY(ALLOCATE(draft->launch, 1));
    SavedLaunch *launch = draft->launch;
    TRY(file_read(saved_path(draft->folder, LAUNCH_FILE).text, MAX_LAUNCH_FILE_BYTES, text));
    TRY(saved_parse(text->data, text->length, launch));
    buffer_clear(text);
    TRY(file_map(saved_path(draft->folder, CUBIN_FILE).text, &draft->cubin));
    TRY(cubin_find_kernel(draft->cubin.bytes, draft->cubin.length, launch->symbol, &draft->kernel));
    bool fits = draft->kernel.param_count == launch->param_count;
    for (int i = 0; i < launch->param_count; i++)
        fits &= draft->kernel.param_bytes[i] == launch->params[i].count;
    if (!fits)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "the saved launch is damaged: its kernel has other parameters");
    for (int i = 0; i < launch->region_count; i++) {
        TRY(map_region(draft, i, false, &draft->before[i]));
        if (launch->regions[i].is_changed)
            TRY(map_region(draft, i, true, &draft->after[i]));
    }
    return SEGOPS_OK;
}

static int check_possible(Draft *draft) {
    const SavedLaunch *launch = draft->launch;
    if (strpbrk(draft->name, "{#") || strstr(draft->name, "__nv_dl_") ||
        strstr(draft->name, "__nv_hdl_"))
        return FAIL(SEGOPS_ERR_SPACE,
                    "a template argument of it is a lambda, which a space cannot name");
    for (const Region *region = launch->regions; region < launch->regions + launch->region_count;
         region++)
        if (region->variable && region->is_changed)
            return FAIL(SEGOPS_ERR_SPACE,
                        "it changes the __device__ variable %s, and a space checks only arguments",
                        name_of_kernel(&draft->reading, region->variable));
    return SEGOPS_OK;
}

static int explain_replay(Draft *draft) {
    const Layout *layout = &draft->layout;
    const char *cause = "it uses something that capture cannot save, such as a texture, or another "
                        "process or thread changed its memory";
    for (const SavedArray *array = layout->arrays + layout->count - 1; array >= layout->arrays;
         array--)
        if (draft->launch->regions[array->region].is_cut)
            cause = reading_format(&draft->reading, "the cap left out part of %s; raise --memory",
                                   array->name);
    for (const SavedArray *array = layout->arrays + layout->count - 1; array >= layout->arrays;
         array--)
        if (draft->launch->regions[array->region].holds_pointers)
            cause = reading_format(&draft->reading,
                                   "%s holds pointers, and capture follows only those in arguments",
                                   array->name);
    return FAIL(SEGOPS_ERR_DATA, "%s. When replayed, %s", cause, segops_last_error());
}

/* A kernel may reach across the pointers into an allocation, as with interleaved arrays. Then that
 * must stay one array. */
static int replay(Draft *draft) {
    int wholes[MOST_LAYOUTS] = {NO_REGION}, count = 1, error = SEGOPS_ERR_DATA;
    for (int i = 0; i < draft->launch->region_count && count < MOST_LAYOUTS - 1; i++)
        if (!region_is_one_array(draft->launch, i))
            wholes[count++] = i;
    if (count > 2)
        wholes[count++] = ALL_REGIONS;
    for (int i = 0; i < count && (error == SEGOPS_ERR_DATA || error == SEGOPS_ERR_RESOURCES); i++) {
        layout_make(draft, wholes[i]);
        error = replay_layout(draft);
    }
    return error == SEGOPS_ERR_DATA ? explain_replay(draft) : error;
}

static int write_arrays(const Draft *draft) {
    bool has_output = false;
    for (const SavedArray *array = draft->layout.arrays;
         array < draft->layout.arrays + draft->layout.count; array++) {
        has_output |= role_is_output(array->role);
        if (array->kept_bytes == draft->launch->regions[array->region].bytes)
            continue;
        if (array_has_file(array, false) && !array->is_spoiled)
            TRY(file_replace(array_path(draft, array, false).text, array_before(draft, array),
                             (size_t)array->kept_bytes));
        if (array_has_file(array, true))
            TRY(file_replace(array_path(draft, array, true).text, array_after(draft, array),
                             (size_t)array->kept_bytes));
    }
    return has_output ? SEGOPS_OK
                      : FAIL(SEGOPS_ERR_DATA, "this launch writes nothing that its arguments point "
                                              "to; --skip N takes a later one");
}

/* The tuner's own checks are the judge of a space. */
static int verify_default(Draft *draft, const FoundSource *source) {
    const char *text = text_of_space(draft, source, true);
    Buffer folder = {0};
    TRY(file_make_temporary_folder(&folder));
    SavedPath cache = saved_path(folder.data, "trial.lmdb");
    int error = segtune_space(&(segtune_options){sizeof(segtune_options), .space_text = text,
                                                 .cache = cache.text, .trials = 1,
                                                 .worker = OWN_EXECUTABLE},
                              NULL);
    file_remove_folder(folder.data);
    buffer_free(&folder);
    return error;
}

static const FoundSource *first_verified(Draft *draft) {
    const char *failure = NULL;
    check(draft, write_arrays(draft));
    for (int i = 0; i < draft->source_count; i++) {
        if (verify_default(draft, &draft->sources[i]) == SEGOPS_OK)
            return &draft->sources[i];
        failure = failure ? failure : reading_format(&draft->reading, "%s", segops_last_error());
    }
    error_set("%s", failure);
    return NULL;
}

static void add_notes(Work *work, const FoundSource *source) {
    const Draft *draft = &work->draft;
    if (source->is_same_code)
        buffer_printf(work->notes, "%s compiles to the machine code that the program ran.\n",
                      source->unit.path);
    else
        buffer_printf(work->notes,
                      "%s gives the program's results, but other machine code. "
                      "If the program is built with other options, pass them with --flags.\n",
                      source->unit.path);
    for (const SavedArray *array = draft->layout.arrays;
         array < draft->layout.arrays + draft->layout.count; array++)
        if (draft->launch->regions[array->region].is_on_host)
            buffer_printf(work->notes,
                          "%s was in pinned or managed memory, but is tuned in the GPU's own.\n",
                          array->name);
}

static void write_space(void *context) {
    Work *work = context;
    Draft *draft = &work->draft;
    Reading *reading = &draft->reading;
    draft->folder = path_working(reading, draft->folder);
    check(draft, load(draft));
    draft->name = name_of_kernel(reading, draft->launch->symbol);
    draft->own_name = name_without_scope(reading, draft->name);
    check(draft, check_possible(draft));
    work->wants_hints = true;
    sources_find(draft);
    work->wants_hints = false;
    layout_name_params(draft);
    check(draft, replay(draft));
    const FoundSource *source = first_verified(draft);
    if (!source) {
        work->wants_hints = !draft->sources[0].is_same_code;
        reading_escape(
            reading,
            FAIL(SEGOPS_ERR_DATA, "the launch replays, but %s%s: %s",
                 work->wants_hints ? draft->sources[0].unit.path : "the tuner refuses it",
                 work->wants_hints ? " is not what the program ran, or needs other options" : "",
                 segops_last_error()));
    }
    const char *text = text_of_space(draft, source, false);
    check(draft,
          file_replace(reading_format(reading, "%s.yaml", draft->folder), text, strlen(text)));
    add_notes(work, source);
}

int capture_write_space(const char *folder, const SourceHints *hints, Buffer *notes,
                        bool *wants_hints) {
    Work *work;
    TRY(ALLOCATE(work, 1));
    Draft *draft = &work->draft;
    draft->reading.file = draft->folder = folder;
    draft->hints = hints;
    work->notes = notes;
    int error = reading_try(&draft->reading, write_space, work);
    *wants_hints = work->wants_hints;
    file_unmap(&draft->cubin);
    for (int i = 0; i < MAX_REGIONS; i++) {
        file_unmap(&draft->before[i]);
        file_unmap(&draft->after[i]);
    }
    saved_free(draft->launch);
    reading_free(&draft->reading);
    free(work);
    return error;
}
