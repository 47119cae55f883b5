/* Finds a kernel's source. Files are only candidates until they compile to it, and the search ends
 * at the first that gives the very machine code that the program ran. */
#include "runtime/plan/unit.h"
#include "runtime/space/ctokens.h"
#include "runtime/space/files.h"
#include "tuner/capture/draft.h"

#include <unistd.h>

enum { PARENTS_SEARCHED = 4, MOST_COMPILED_FILES = 4 };
#define FAST_MATH "--use_fast_math"

typedef struct {
    Draft *draft;
    Texts folders; /* whose builds have been read */
    BuiltFiles built, candidates;
    const char *failure; /* the first */
    int compiled_files;
} Search;

static void read_build(Search *search, const char *folder) {
    Reading *reading = &search->draft->reading;
    if (texts_have(search->folders, folder))
        return;
    texts_add(reading, &search->folders, folder);
    builds_read(reading, folder, &search->built);
}

static void read_builds_from(Search *search, const char *folder) {
    Reading *reading = &search->draft->reading;
    for (int i = 0; i < PARENTS_SEARCHED && strlen(folder) > 1;
         i++, folder = path_folder(reading, folder)) {
        read_build(search, folder);
        read_build(search, path_join(reading, folder, "build"));
    }
}

static void read_builds(Search *search, Texts lines) {
    Draft *draft = search->draft;
    Reading *reading = &draft->reading;
    if (draft->hints->build) {
        const char *folder = path_working(reading, draft->hints->build);
        int error = builds_read(
            reading, text_ends_with(folder, ".json") ? path_folder(reading, folder) : folder,
            &search->built);
        if (error)
            reading_escape(reading, error);
        return;
    }
    read_builds_from(search, path_folder(reading, draft->launch->binary));
    read_builds_from(search, draft->launch->working_folder);
    for (int i = 0; i < lines.count; i++)
        if (text_ends_with(lines.items[i], ".cu"))
            read_builds_from(search, path_folder(reading, lines.items[i]));
}

/* Once for each command that builds it, or else without options. */
static void add_candidate(Search *search, const char *path) {
    Reading *reading = &search->draft->reading;
    BuiltFiles *candidates = &search->candidates;
    int earlier = candidates->count;
    for (int i = 0; i < earlier; i++)
        if (strcmp(candidates->items[i].path, path) == 0)
            return;
    if (access(path, R_OK) != 0)
        return;
    for (int i = 0; i < search->built.count; i++)
        if (strcmp(search->built.items[i].path, path) == 0)
            APPEND(reading, BuiltFile, candidates->items, candidates->count,
                   search->built.items[i]);
    if (candidates->count == earlier)
        APPEND(reading, BuiltFile, candidates->items, candidates->count, (BuiltFile){.path = path});
}

static void add_folder(Search *search, const char *folder) {
    Texts paths = paths_in(&search->draft->reading, folder, "*.cu");
    for (int i = 0; i < paths.count; i++)
        add_candidate(search, paths.items[i]);
}

static void list_candidates(Search *search, Texts lines) {
    Draft *draft = search->draft;
    Reading *reading = &draft->reading;
    const SavedLaunch *launch = draft->launch;
    for (int i = 0; i < lines.count; i++)
        if (text_ends_with(lines.items[i], ".cu"))
            add_candidate(search, lines.items[i]);
    add_candidate(search, reading_format(reading, "%s.cu", launch->binary));
    for (int i = 0; i < search->built.count; i++)
        add_candidate(search, search->built.items[i].path);
    add_folder(search, path_folder(reading, launch->binary));
    add_folder(search, launch->working_folder);
    for (int i = 0; i < lines.count; i++)
        add_candidate(search, lines.items[i]);
}

static void note_failure(Search *search, const FoundSource *found) {
    if (!search->failure)
        search->failure = reading_format(&search->draft->reading, "%s does not compile to it: %s",
                                         found->unit.path, segops_last_error());
}

/* A space that only names the kernel. */
static int read_space(Draft *draft, const FoundSource *found, Space **space) {
    Reading *reading = &draft->reading;
    Buffer text = {0};
    text_of_compiling(reading, found, &text);
    buffer_printf(&text,
                  "op: probe\nargs: {y: {out: u8, count: 1}}\nlaunch: {kernel: %s, args: [y], "
                  "block: 1, grid: 1}\n",
                  text_quoted(reading, draft->name));
    int error = space_read("capture", &(SpaceOptions){.text = buffer_text(&text)}, space);
    buffer_free(&text);
    return error;
}

static int describe(const Draft *draft, const KernelInfo *kernel, FoundSource *found) {
    const KernelInfo *ran = &draft->kernel;
    if (kernel->param_count != ran->param_count ||
        memcmp(kernel->param_bytes, ran->param_bytes, sizeof ran->param_bytes) != 0)
        return FAIL(SEGOPS_ERR_COMPILE, "its %s has other parameters than the program's",
                    draft->own_name);
    found->is_same_code = kernel->code_hash == ran->code_hash;
    if ((found->has_types = kernel->param_types))
        memcpy(found->types, kernel->param_types, (size_t)kernel->param_count * sizeof(ParamType));
    return SEGOPS_OK;
}

static int compile(Draft *draft, const Op *op, FoundSource *found) {
    Plan *plan = NEW(&draft->reading, Plan);
    *plan = (Plan){.op = op, .program = &op->launch, .env.gpu = &draft->launch->gpu};
    const Step *step = op->launch.steps;
    UnitKey key;
    CompileRequest request;
    TRY(unit_key(plan, step, &key));
    TRY(unit_request(plan, step, &draft->reading.arena, &request));
    Buffer binary = {0};
    KernelInfo kernel;
    int error = compile_cached(&request, key.binary, &binary, NULL);
    error = error ? error : unit_find_kernel(plan, step, binary.data, binary.length, &kernel);
    error = error ? error : describe(draft, &kernel, found);
    buffer_free(&binary);
    return error;
}

static bool is_settled(const Draft *draft) {
    return draft->source_count && draft->sources[0].is_same_code;
}

static int try_variant(Draft *draft, FoundSource found) {
    Space *space;
    TRY(read_space(draft, &found, &space));
    int error = compile(draft, space->ops, &found);
    space_free(space);
    TRY(error);
    if (found.is_same_code)
        draft->source_count = 0;
    if (draft->source_count < MOST_SOURCES)
        draft->sources[draft->source_count++] = found;
    return SEGOPS_OK;
}

static Texts copy_of(Reading *reading, Texts texts) {
    Texts copy = {0};
    for (int i = 0; i < texts.count; i++)
        texts_add(reading, &copy, texts.items[i]);
    return copy;
}

/* NVRTC is quicker, where it takes the file. Where no build tells the options, the commonest that
 * changes the code is tried too. */
static void try_variants(Search *search, FoundSource found, bool needs_nvcc) {
    Draft *draft = search->draft;
    found.compiler = needs_nvcc || found.unit.has_command ? COMPILER_NVCC : COMPILER_NVRTC;
    int error = try_variant(draft, found);
    if (error && found.compiler == COMPILER_NVRTC) {
        found.compiler = COMPILER_NVCC;
        error = try_variant(draft, found);
    }
    if (error)
        note_failure(search, &found);
    if (error || is_settled(draft) || found.unit.has_command ||
        texts_have(found.unit.options, FAST_MATH))
        return;
    found.unit.options = copy_of(&draft->reading, found.unit.options);
    texts_add(&draft->reading, &found.unit.options, FAST_MATH);
    try_variant(draft, found);
}

static void try_candidate(Search *search, BuiltFile unit) {
    Draft *draft = search->draft;
    Reading *reading = &draft->reading;
    if (draft->hints->flags)
        command_options(reading, command_words(reading, draft->hints->flags),
                        path_working(reading, ""), true, &unit.options);
    FoundSource found = {.unit = unit, .compiler = COMPILER_NVCC};
    Space *space;
    if (read_space(draft, &found, &space)) {
        note_failure(search, &found);
        return;
    }
    const Source *source = space->ops->launch.source;
    bool is_tried = declaration_find(draft, source, &found) || draft->hints->source;
    bool needs_nvcc = is_tried && ctokens_need_nvcc(ctokens_split(reading, source->file.text));
    space_free(space);
    search->compiled_files += is_tried;
    if (is_tried)
        try_variants(search, found, needs_nvcc);
}

void sources_find(Draft *draft) {
    Reading *reading = &draft->reading;
    Search search = {.draft = draft};
    size_t length;
    const char *section =
        cubin_find_section(draft->cubin.bytes, draft->cubin.length, ".debug_line", &length);
    Texts lines =
        section ? lines_files(reading, section, length, draft->launch->working_folder) : (Texts){0};
    read_builds(&search, lines);
    if (draft->hints->source)
        add_candidate(&search, path_working(reading, draft->hints->source));
    else
        list_candidates(&search, lines);
    for (int i = 0; i < search.candidates.count && search.compiled_files < MOST_COMPILED_FILES &&
                    !is_settled(draft);
         i++)
        try_candidate(&search, search.candidates.items[i]);
    if (!draft->source_count)
        reading_escape(reading, FAIL(SEGOPS_ERR_NOT_FOUND, "%s",
                                     search.failure
                                         ? search.failure
                                         : "its source was not found from line information, "
                                           "compile_commands.json or the folders of the program"));
}
