/* Guesses sizes, knobs and a launch from the names in a kernel, and says so in comments. */
#include "tuner/init/draft.h"

#include "base/types.h"
#include "runtime/expr/parse.h"
#include "runtime/space/document.h"
#include "runtime/space/space.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum { X, Y, DIMENSIONS };

/* One op. Each section is a list of lines. */
typedef struct {
    Reading *reading;
    const Survey *survey;
    const Kernel *kernel;
    StringMap names; /* in use */
    const char *shape, *params, *defaults, *args;
    const char *passed[MAX_KERNEL_ARGS], *sizes[MAX_KERNEL_ARGS];
    int size_count;
    const char *block[DIMENSIONS], *per_thread[DIMENSIONS];
    StringMap type_axes; /* by the source's name for the type */
    bool planar;
} Draft;

#define ADD(draft, text, format, ...)                                                              \
    ((text) = reading_format((draft)->reading, "%s" format, (text) ? (text) : "", __VA_ARGS__))

static bool is_taken(const Draft *draft, const char *name) {
    return string_map_find(&draft->names, name) || is_reserved_word(name) || !strcmp(name, "when");
}

static const char *claim(Draft *draft, const char *name) {
    string_map_slot(draft->reading, &draft->names, name, strlen(name))->value = draft;
    return name;
}

/* A name of our own must not replace one of the source's as a bare macro. */
static const char *new_name(Draft *draft, const char *name, bool is_macro) {
    const Survey *survey = draft->survey;
    while (is_taken(draft, name) ||
           (is_macro && survey->bare_macros && tokens_find(survey->tokens, name) >= 0))
        name = reading_format(draft->reading, "%s_", name);
    return claim(draft, name);
}

static char *lower_case(Reading *reading, const char *name) {
    char *lower = reading_copy(reading, name, strlen(name));
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static bool is_integer(const KernelParameter *parameter) {
    return !parameter->pointer && parameter->type >= 0 && !type_info[parameter->type].is_float &&
           type_info[parameter->type].bytes >= 4;
}

static bool sounds_like_size(Reading *reading, const char *name) {
    return word_position(WORDS("n", "m", "k", "w", "h", "nx", "ny", "nz"),
                         lower_case(reading, name)) >= 0 ||
           strncasecmp(name, "n_", 2) == 0 ||
           name_has(name, WORDS("size", "count", "len", "num", "rows", "cols", "width", "height",
                                "depth", "elem"));
}

static void choose_sizes(Draft *draft) {
    const Kernel *kernel = draft->kernel;
    bool named = false;
    for (int i = 0; i < kernel->parameter_count; i++)
        named |= is_integer(&kernel->parameters[i]) &&
                 sounds_like_size(draft->reading, kernel->parameters[i].name);
    const KernelParameter *last = NULL;
    for (int i = 0; i < kernel->parameter_count; i++) {
        const KernelParameter *parameter = &kernel->parameters[i];
        if (is_integer(parameter) &&
            (named ? sounds_like_size(draft->reading, parameter->name) : !last)) {
            draft->passed[i] = draft->sizes[draft->size_count++] =
                new_name(draft, parameter->name, false);
            last = parameter;
        }
    }
    if (!last) {
        draft->sizes[draft->size_count++] = new_name(draft, "n", false);
        ADD(draft, draft->shape,
            "  %s: {at: 2**20, min: 2**20, max: 2**20}  # the kernel takes no size\n",
            draft->sizes[0]);
    } else if (draft->size_count == 1 && !draft->planar) {
        ADD(draft, draft->shape, "  %s: {up_to: [2**16, 2**20, 2**24]%s}\n", draft->sizes[0],
            type_info[last->type].bytes == 4 ? ", max: 2**31 - 1" : "");
    } else {
        for (int i = 0; i < draft->size_count; i++)
            ADD(draft, draft->shape, "  %s: %d\n", draft->sizes[i],
                draft->size_count <= 2 ? 2048 : 1 << 24 / draft->size_count);
    }
}

static void add_param(Draft *draft, const char *name, const char *values, int64_t usual) {
    ADD(draft, draft->params, "  %s: [%s]\n", name, values);
    ADD(draft, draft->defaults, "%s%s: %" PRId64, draft->defaults ? ", " : "", name, usual);
}

/* `values` are the powers of two from `least` to `most`, with the source's own value. */
static void add_powers(Draft *draft, const char *name, int64_t least, int64_t most, int64_t usual) {
    const char *values = NULL;
    bool listed = false;
    for (int64_t value = least; value <= most; value *= 2) {
        if (!listed && usual < value)
            ADD(draft, values, "%s%" PRId64, values ? ", " : "", usual);
        listed |= usual <= value;
        ADD(draft, values, "%s%" PRId64, values ? ", " : "", value);
    }
    if (!listed)
        ADD(draft, values, ", %" PRId64, usual);
    add_param(draft, name, values, usual);
}

static void add_block(Draft *draft, int dimension, const char *name, int64_t usual) {
    draft->block[dimension] = name;
    if (!draft->planar)
        add_powers(draft, name, 64, 1024, usual > 0 ? usual : 256);
    else
        add_powers(draft, name, dimension == X ? 8 : 2, 32, usual > 0 ? usual : 16);
}

static void add_number_knob(Draft *draft, const Knob *knob, const char *name) {
    char last = (char)tolower((unsigned char)name[strlen(name) - 1]);
    int dimension = draft->planar && last == 'y' ? Y : X;
    bool per_thread = name_has(
        name, WORDS("items", "per_thread", "perthread", "coarsen", "tile_size_", "elems", "vec"));
    bool is_block = !per_thread && !name_has(name, WORDS("blocks")) &&
                    (name_has(name, WORDS("block", "threads")) ||
                     (draft->planar && name_has(name, WORDS("tile"))));
    if (knob->is_switch) {
        add_param(draft, name, "0, 1", knob->usual > 0);
    } else if (is_block && !draft->block[dimension]) {
        add_block(draft, dimension, name, knob->usual);
        if (draft->planar && last != 'x' && !draft->block[Y])
            draft->block[Y] = name; /* a square */
    } else if (per_thread || knob->usual <= 8) {
        add_powers(draft, name, 1, 8, knob->usual >= 0 ? knob->usual : 1);
        if (per_thread && !draft->per_thread[dimension])
            draft->per_thread[dimension] = name;
    } else {
        add_powers(draft, name, knob->usual / 2,
                   knob->usual < INT32_MAX ? knob->usual * 2 : knob->usual / 2, knob->usual);
    }
}

static void add_knob(Draft *draft, const Knob *knob, const char *name) {
    if (!knob->is_type) {
        add_number_knob(draft, knob, name);
        return;
    }
    ADD(draft, draft->shape, "  %s: [f32]  # list each type that you call it with\n", name);
    string_map_slot(draft->reading, &draft->type_axes, knob->name, strlen(knob->name))->value =
        (void *)name;
}

/* Whether the macro is a size, or is another kernel's and has a value of its own. */
static bool needs_no_value(const Draft *draft, const Knob *knob, const char *name) {
    for (int i = 0; i < draft->size_count; i++)
        if (strcasecmp(draft->sizes[i], name) == 0)
            return true;
    if (knob->usual < 0 || tokens_find(draft->kernel->body, knob->name) >= 0)
        return false;
    for (int i = 0; i < draft->survey->kernel_count; i++)
        if (tokens_find(draft->survey->kernels[i].body, knob->name) >= 0)
            return true;
    return false;
}

static void add_macros(Draft *draft) {
    const Survey *survey = draft->survey;
    for (int i = 0; i < survey->macro_count; i++) {
        const Knob *knob = &survey->macros[i];
        const char *name = survey->bare_macros
                               ? knob->name
                               : lower_case(draft->reading, knob->name + strlen(MACRO_PREFIX));
        if (!is_taken(draft, name) && !needs_no_value(draft, knob, name))
            add_knob(draft, knob, claim(draft, name));
    }
}

/* Returns the kernel's name, with its template arguments. */
static const char *add_template(Draft *draft) {
    const Kernel *kernel = draft->kernel;
    const char *text = kernel->qualified_name;
    for (int i = 0; i < kernel->template_count; i++) {
        const Knob *knob = &kernel->template_knobs[i];
        const char *name =
            new_name(draft, knob->is_type ? "dtype" : lower_case(draft->reading, knob->name), true);
        add_knob(draft, knob, name);
        ADD(draft, text, "%s{%s}%s", i ? ", " : "<", name,
            i + 1 == kernel->template_count ? ">" : "");
    }
    return text;
}

static const char *type_text(const Draft *draft, const KernelParameter *parameter) {
    return parameter->type >= 0 ? type_info[parameter->type].name
                                : string_map_find(&draft->type_axes, parameter->type_name);
}

static void add_array(Draft *draft, const KernelParameter *parameter, const char *name,
                      bool written) {
    const char *type = type_text(draft, parameter), *count = draft->sizes[0], *more = "",
               *note = "";
    for (int i = 1; i < draft->size_count; i++)
        ADD(draft, count, " * %s", draft->sizes[i]);
    if (draft->planar && draft->size_count == 1)
        ADD(draft, count, " * %s", draft->sizes[0]);
    if (!type) {
        ADD(draft, count, " * %d", 16);
        more = ", align: 16";
        ADD(draft, note, "  # a guess at the bytes that %s takes", parameter->type_name);
    } else if (parameter->lanes > 1) {
        ADD(draft, count, " * %d", parameter->lanes);
        more = ", align: 16";
    }
    ADD(draft, draft->args, "  %s: {%s: %s, count: %s%s}%s\n", name, written ? "inout" : "in",
        type ? type : "u8", count, more, note);
}

/* Returns why the kernel cannot be described, or NULL. */
static const char *add_args(Draft *draft) {
    const Kernel *kernel = draft->kernel;
    bool has_output = false;
    for (int i = 0; i < kernel->parameter_count; i++) {
        const KernelParameter *parameter = &kernel->parameters[i];
        const char *type = type_text(draft, parameter);
        if (draft->passed[i])
            continue;
        const char *name = draft->passed[i] = new_name(draft, parameter->name, false);
        has_output |= parameter->written;
        if (parameter->pointer)
            add_array(draft, parameter, name, parameter->written);
        else if (!type || parameter->lanes > 1)
            return reading_format(draft->reading, "it takes the struct '%s' by value",
                                  parameter->name);
        else
            ADD(draft, draft->args, "  %s: {scalar: %s, value: %d}\n", name, type,
                parameter->type == SEGOPS_U8 ? 1 : 2); /* that may be a bool */
    }
    return has_output ? NULL : "it writes through none of its pointers";
}

static const char *blocks_to_cover(Draft *draft, int dimension) {
    const char *size = draft->sizes[0];
    if (draft->planar) {
        int across = draft->size_count > 1; /* rows come first, unless the names say otherwise */
        if (name_has(draft->sizes[0], WORDS("width", "cols", "nx")) ||
            !strcasecmp(draft->sizes[0], "w"))
            across = 0;
        size = draft->sizes[dimension == X ? across : draft->size_count > 1 && !across];
    } else if (draft->size_count > 1 && !name_has(size, WORDS("size", "count", "num")) &&
               strcasecmp(size, "n") != 0) {
        for (int i = 1; i < draft->size_count; i++)
            ADD(draft, size, " * %s", draft->sizes[i]);
    }
    const char *per_thread = draft->per_thread[dimension];
    return reading_format(draft->reading, "ceil_div(%s, %s%s%s)", size, draft->block[dimension],
                          per_thread ? " * " : "", per_thread ? per_thread : "");
}

static const char *launch_lines(Draft *draft) {
    const Tokens body = draft->kernel->body;
    for (int i = 0; i < (draft->planar ? DIMENSIONS : 1); i++)
        if (!draft->block[i])
            add_block(draft, i,
                      new_name(draft,
                               !draft->planar ? "block_size"
                               : i == X       ? "block_x"
                                              : "block_y",
                               true),
                      -1);
    const char *text = NULL, *grid = blocks_to_cover(draft, X), *threads = draft->block[X];
    if (draft->planar) {
        ADD(draft, threads, " * %s", draft->block[Y]);
        ADD(draft, text, "    block: [%s, %s]\n    grid: [\"%s\", \"%s\"]\n", draft->block[X],
            draft->block[Y], grid, blocks_to_cover(draft, Y));
    } else if (tokens_find(body, "gridDim") >= 0) {
        const char *name = new_name(draft, "blocks_per_sm", true);
        add_powers(draft, name, 1, 32, 8);
        ADD(draft, text,
            "    block: %s\n    grid: \"min(%s, gpu.sms * %s)\"  # for a grid-stride loop\n",
            threads, grid, name);
    } else {
        ADD(draft, text, "    block: %s\n    grid: \"%s\"\n", threads, grid);
    }
    if (tokens_find(body, "extern __shared__") >= 0)
        ADD(draft, text, "    shared: 8 * %s  # bytes; a guess\n", threads);
    return text;
}

static const char *op_text(Draft *draft, const char *kernel_name, const char *launch) {
    const char *passed = "";
    for (int i = 0; i < draft->kernel->parameter_count; i++)
        ADD(draft, passed, "%s%s", i ? ", " : "", draft->passed[i]);
    return reading_format(
        draft->reading,
        "\n# What a call brings. Each type, and each range of `up_to`, gets its own winner.\n"
        "shape:\n%s"
        "\n# What is tuned. Rule out combinations with `constraints: [\"a * b <= 1024\"]`.\n"
        "params:\n%s"
        "\n# Serves an untuned GPU. Until you add a `reference`, its results count as right.\n"
        "defaults:\n  - {%s}\n"
        "\n# Check each count. An array that is never read and fully written is `out`.\n"
        "args:\n%s"
        "\n# Check that the grid covers the work.\n"
        "launch:\n  - kernel: \"%s\"\n    args: [%s]\n%s",
        draft->shape, draft->params, draft->defaults, draft->args, kernel_name, passed, launch);
}

/* Returns the op's keys, or NULL and the reason. */
static const char *draft_op(Reading *reading, const Survey *survey, const Kernel *kernel,
                            const char **reason) {
    Draft draft = {.reading = reading,
                   .survey = survey,
                   .kernel = kernel,
                   .planar = tokens_find(kernel->body, "blockIdx . y") >= 0 ||
                             tokens_find(kernel->body, "threadIdx . y") >= 0};
    *reason = "it has too many parameters";
    if (kernel->parameter_count > MAX_KERNEL_ARGS)
        return NULL;
    choose_sizes(&draft);
    add_macros(&draft);
    const char *name = add_template(&draft);
    *reason = add_args(&draft);
    return *reason ? NULL : op_text(&draft, name, launch_lines(&draft));
}

/* Nests an op's keys under `ops`. Only the first keeps the comment lines. */
static const char *nested(Reading *reading, const char *text, bool with_comments) {
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        if (end > text && (with_comments || *text != '#'))
            buffer_printf(&reading->scratch, "    %.*s\n", (int)(end - text), text);
    return reading_take_scratch(reading);
}

static const char *quoted_path(Reading *reading, const char *path) {
    buffer_append(&reading->scratch, "\"", 1);
    for (const char *at = path; *at; at++)
        buffer_printf(&reading->scratch,
                      (unsigned char)*at < ' ' ? "\\x%02x"
                      : strchr("\"\\", *at)    ? "\\%c"
                                               : "%c",
                      *at);
    buffer_append(&reading->scratch, "\"", 1);
    return reading_take_scratch(reading);
}

static const char *file_settings(Reading *reading, const Survey *survey, const char *source) {
    const char *fixed = "";
    if (survey->fixed_macro)
        fixed = reading_format(reading,
                               "# To tune %s, put #ifndef around its #define and run init again.\n",
                               survey->fixed_macro);
    return reading_format(
        reading, "source: %s\n%s%s%s", quoted_path(reading, source),
        survey->needs_nvcc ? "compiler: nvcc  # NVRTC takes no host code or standard headers\n"
                           : "",
        survey->bare_macros ? "macros: bare  # parameters reach the source under their own names\n"
                            : "",
        fixed);
}

const char *draft_space(Reading *reading, const Survey *survey, const char *source) {
    Draft file = {.reading = reading};
    const char *ops = "", *skipped = "", *only_name = NULL, *only_keys = NULL,
               *cause = "it defines no __global__ function";
    int count = 0;
    for (int i = 0; i < survey->kernel_count && count < MAX_OPS; i++) {
        const Kernel *kernel = &survey->kernels[i];
        const char *reason, *keys = draft_op(reading, survey, kernel, &reason);
        if (!keys) {
            cause = reading_format(reading, "%s is left out: %s", kernel->name, reason);
            ADD(&file, skipped, "# %s.\n", cause);
            continue;
        }
        only_name = new_name(&file, kernel->name, false);
        only_keys = keys;
        ADD(&file, ops, "\n  %s:\n%s", only_name, nested(reading, keys, count++ == 0));
    }
    if (count == 0)
        reading_escape(reading,
                       FAIL(SEGOPS_ERR_ARGUMENT, "%s has no kernel to write a space for: %s",
                            reading->file, cause));
    const char *heading = "# A starting point from `segtune init`: counts and the grid are guesses "
                          "from the signature.\n"
                          "# `segtune check` validates this file; docs/spaces.md has every key.\n";
    const char *settings = file_settings(reading, survey, source);
    if (count == 1)
        return reading_format(reading, "%s%sop: %s\n%s%s", heading, skipped, only_name, settings,
                              only_keys);
    return reading_format(reading, "%s%s%s\nops:%s", heading, skipped, settings, ops);
}
