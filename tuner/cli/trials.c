/* segtune trials: a cache's trial log as CSV or T4. */
#include "tuner/cli/commands.h"
#include "tuner/cli/output.h"
#include "tuner/report/export.h"

#include <string.h>

typedef int Exporter(const Study *studies, size_t count, Buffer *text);

/* Without --format, the output's name decides. */
static int choose_exporter(const Cli *cli, Exporter **exporter) {
    const char *extension = cli->output ? strrchr(cli->output, '.') : NULL, *format = cli->format;
    if (!format)
        format = extension && strcmp(extension, ".json") == 0 ? "t4" : "csv";
    *exporter = strcasecmp(format, "t4") == 0 ? export_t4 : export_csv;
    if (*exporter == export_csv && strcasecmp(format, "csv") != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--format takes csv or t4, not '%s'", format);
    return SEGOPS_OK;
}

static const char *next_term(const char *terms) {
    terms += strcspn(terms, ",");
    return terms + strspn(terms, ", ");
}

/* Whether each "axis=bounds" of `wanted` is among the bucket's. */
static bool has_terms(const char *bucket, const char *wanted) {
    for (; *wanted; wanted = next_term(wanted)) {
        size_t length = strcspn(wanted, ",");
        const char *term = bucket;
        while (*term && (strcspn(term, ",") != length || strncmp(term, wanted, length) != 0))
            term = next_term(term);
        if (!*term)
            return false;
    }
    return true;
}

/* Moves the studies that the command line names to the front. */
static int select_studies(const Cli *cli, const char *path, Study *studies, size_t *count) {
    if (*count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "there are no trials in %s.trials; tuning writes them",
                    path);
    size_t kept = 0;
    const Study *example = studies;
    for (size_t i = 0; i < *count; i++) {
        if (cli->operand_count > 0 && strcmp(studies[i].op, cli->operands[0]) != 0)
            continue;
        example = &studies[i];
        if ((cli->operand_count < 2 || has_terms(studies[i].bucket, cli->operands[1])) &&
            (!cli->gpu || strcasestr(studies[i].gpu, cli->gpu)))
            studies[kept++] = studies[i];
    }
    *count = kept;
    return kept ? SEGOPS_OK
                : FAIL(SEGOPS_ERR_NOT_FOUND,
                       "no trial in %s.trials matches; it has, for example: %s '%s' --gpu '%s'",
                       path, example->op, example->bucket, example->gpu);
}

static int write_trials(const Cli *cli, Buffer *path, Arena *arena, Buffer *text) {
    Exporter *exporter;
    Study *studies;
    size_t count;
    TRY(choose_exporter(cli, &exporter));
    TRY(cli_cache_path(cli, path));
    TRY(studies_gather(path->data, NULL, 0, arena, &studies, &count));
    TRY(select_studies(cli, path->data, studies, &count));
    TRY(exporter(studies, count, text));
    return output_write(cli->output, path->data, text);
}

int command_trials(const Cli *cli) {
    Buffer path = {0}, text = {0};
    Arena arena = {0};
    int error = write_trials(cli, &path, &arena, &text);
    arena_free(&arena);
    buffer_free(&text);
    buffer_free(&path);
    return error ? cli_fail(cli, error) : EXIT_DONE;
}
