/* segtune: parses the command line and runs one command. */
#include "base/text.h"
#include "tuner/cli/commands.h"
#include "tuner/eval/protocol.h"
#include "tuner/process/child.h"
#include "tuner/process/compile_worker.h"

#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t offset; /* in Cli */
    bool is_flag;
} Option;

#define VALUE(name, field)                                                                         \
    { name, offsetof(Cli, field), false }
#define FLAG(name, field)                                                                          \
    { name, offsetof(Cli, field), true }

/* Only the first is a short option. */
static const Option options[] = {
    VALUE("-o", output),
    VALUE("--space", space),
    VALUE("--cache", cache),
    VALUE("--only", only),
    VALUE("--budget", budget),
    VALUE("--seed", seed),
    VALUE("--strategy", strategy),
    VALUE("--shard", shard),
    VALUE("--devices", devices),
    VALUE("--gpu", gpu),
    VALUE("--replay", replay),
    VALUE("--workload", workload),
    VALUE("--l2", l2),
    VALUE("--timer", timer),
    VALUE("--launch", launch),
    VALUE("--objective", objective),
    VALUE("--timeout", timeout),
    VALUE("--memory", memory),
    VALUE("--format", format),
    VALUE("--block", block),
    VALUE("--loss", loss),
    VALUE("--kernel", kernel),
    VALUE("--skip", skip),
    VALUE("--source", source),
    VALUE("--flags", flags),
    VALUE("--build", build),
    FLAG("--json", json),
    FLAG("--dry-run", dry_run),
    FLAG("--refresh", refresh),
    FLAG("--force", force),
    FLAG("--tune-compiler", tune_compiler),
    FLAG("--help", help),
    FLAG("--version", version),
};

typedef struct {
    const char *name;
    int (*run)(const Cli *cli);
    int fewest_operands, most_operands;
    const char *usage; /* also says which options the command takes */
} Command;

static const Command tune = {
    "", command_tune, 0, 0,
    "--space FILE [--cache FILE] [--only EXPR] [--budget N|30s] [--seed N] [--strategy NAME]\n"
    "          [--devices 0,1|all] [--shard I/N|auto] [--workload FILE] [--refresh] [--force]\n"
    "          [--objective time|energy] [--l2 cold|warm] [--timer cupti|events]\n"
    "          [--launch eager|graph] [--timeout SECONDS] [--memory MIB] [--tune-compiler]\n"
    "          [--replay TRIALS] [--json]"};
static const Command dry_run = {"", command_dry_run, 0, 0,
                                "--space FILE --dry-run --gpu NAME [--only EXPR] [--budget N] "
                                "[--seed N] [--tune-compiler] [--json]"};
static const Command replay = {"", command_replay, 0, 0,
                               "--replay TABLE [--budget N] [--seed N] [--strategy NAME]\n"
                               "          [--objective NAME] [--json]"};
static const Command named[] = {
    {"check", command_check, 1, 1, "check SPACE [--gpu NAME] [--json]"},
    {"init", command_init, 1, INT_MAX,
     "init KERNEL.cu [-o FILE] [--force] [--json] [-- NVCC_OPTION...]"},
    {"capture", command_capture, 0, INT_MAX,
     "capture -o FOLDER [--kernel PATTERN] [--skip N] [--memory MIB] [--source FILE.cu]\n"
     "          [--flags 'NVCC_OPTION...'] [--build FOLDER] [--force] [-- PROGRAM ARG...]"},
    {"audit", command_audit, 1, INT_MAX,
     "audit FILE... --block N --gpu NAME [--json] [-- NVCC_OPTION...]"},
    {"show", command_show, 0, 0, "show [--cache FILE] [--json]"},
    {"explain", command_explain, 1, INT_MAX,
     "explain OP AXIS=VALUE... [--space FILE] [--gpu NAME] [--cache FILE] [--json]"},
    {"report", command_report, 0, 0, "report [--cache FILE] -o FILE.html [--json]"},
    {"trials", command_trials, 0, 2,
     "trials [OP [BUCKET]] [--cache FILE] [--gpu NAME] [--format csv|t4] [-o FILE]"},
    {"verify", command_verify, 1, INT_MAX, "verify CACHE... [--json]"},
    {"export", command_export, 1, 1, "export CACHE"},
    {"import", command_import, 1, INT_MAX, "import TEXT... [--cache FILE] [--json]"},
    {"merge", command_merge, 1, INT_MAX, "merge CACHE... [--cache FILE] [--json]"},
    {"prune", command_prune, 0, INT_MAX, "prune [SPACE...] [--cache FILE] [--dry-run] [--json]"},
    {"bake", command_bake, 0, INT_MAX,
     "bake [SPACE...] [--space FILE] [--cache FILE] [--gpu NAME] [--only EXPR] [--loss N%]\n"
     "          [-o FILE] [--json]"},
    {"compile", command_compile, 0, INT_MAX,
     "compile [SPACE...] [--cache FILE] [--gpu NAME] [--only EXPR] [--json]"},
    {"archive", command_archive, 1, 1, "archive LIST -o FILE"},
    {"header", command_header, 1, 1, "header SPACE [--cache FILE] [--loss N%] -o FILE.h [--json]"},
};

static void print_help(FILE *out) {
    fprintf(out, "Tunes CUDA kernels and stores the winners.\n\nusage:\n");
    fprintf(out, "  segtune %s\n  segtune %s\n  segtune %s\n", tune.usage, dry_run.usage,
            replay.usage);
    for (size_t i = 0; i < COUNT_OF(named); i++)
        fprintf(out, "  segtune %s\n", named[i].usage);
    fprintf(
        out,
        "  segtune --help | --version\n\n"
        "A space is a YAML or T1 file, or one of: histogram, segment, gather, group, softmax,\n"
        "concat, accuracy, scores.\n\n"
        "examples:\n"
        "  segtune capture -o out -- ./program               a space for its costliest kernel\n"
        "  segtune init my.cu                                draft a space from a source file\n"
        "  segtune --space my.yaml                           tune it\n"
        "  segtune --space histogram --only 'n <= 2**20'     tune some buckets of a shipped op\n"
        "  segtune --space my.yaml --dry-run --gpu h100      see what fits, without a GPU\n"
        "  segtune report -o report.html                     look at the results\n\n"
        "Exit status: 0 done, 1 failed, 2 bad usage or input. See also: man segtune.\n");
}

static int fail_unknown(const char *kind, const Suggestion *suggestion) {
    if (suggestion->best)
        return FAIL(SEGOPS_ERR_ARGUMENT, "unknown %s '%s'; did you mean '%s'?", kind,
                    suggestion->typed, suggestion->best);
    return FAIL(SEGOPS_ERR_ARGUMENT, "unknown %s '%s'; see segtune --help", kind,
                suggestion->typed);
}

static int fail_unknown_option(char *word) {
    word[strcspn(word, "=")] = '\0';
    Suggestion suggestion = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        suggestion_offer(&suggestion, options[i].name);
    return fail_unknown("option", &suggestion);
}

static int take_option(size_t index, const char *value, Cli *cli, uint64_t *given) {
    const Option *option = &options[index];
    void *field = (char *)cli + option->offset;
    if (*given >> index & 1)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s is given twice", option->name);
    *given |= UINT64_C(1) << index;
    if (option->is_flag) {
        *(bool *)field = true;
        return value ? FAIL(SEGOPS_ERR_ARGUMENT, "%s takes no value", option->name) : SEGOPS_OK;
    }
    if (!value || !*value || (strncmp(value, "--", 2) == 0 && field != &cli->flags))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s needs a value", option->name);
    *(const char **)field = value;
    return SEGOPS_OK;
}

/* What getopt_long() returns for an operand, and for options[0]. */
enum { OPERAND = 1, FIRST_OPTION = 256 };

/* Moves the operands to the front of `argv`. */
static int parse_words(int argc, char **argv, Cli *cli, uint64_t *given) {
    struct option known[COUNT_OF(options)] = {0};
    for (size_t i = 1; i < COUNT_OF(options); i++)
        known[i - 1] = (struct option){options[i].name + 2,
                                       options[i].is_flag ? optional_argument : required_argument,
                                       NULL, FIRST_OPTION + (int)i};
    cli->operands = argv;
    for (int found, at = optind; (found = getopt_long(argc, argv, "-:ho:", known, NULL)) != -1;
         at = optind) {
        int option = found == ':' ? optopt : found;
        if (found == OPERAND)
            argv[cli->operand_count++] = optarg;
        else if (found == 'h')
            cli->help = true;
        else if (found == '?')
            return fail_unknown_option(argv[at]);
        else
            TRY(take_option(option == 'o' ? 0 : (size_t)(option - FIRST_OPTION), optarg, cli,
                            given));
    }
    while (optind < argc)
        argv[cli->operand_count++] = argv[optind++];
    return SEGOPS_OK;
}

static int choose_command(Cli *cli, const Command **command) {
    if (cli->operand_count == 0) {
        *command = cli->dry_run ? &dry_run : cli->replay && !cli->space ? &replay : &tune;
        return SEGOPS_OK;
    }
    Suggestion suggestion = {.typed = *cli->operands++};
    cli->operand_count--;
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        suggestion_offer(&suggestion, named[i].name);
        *command = &named[i];
        if (strcmp(named[i].name, suggestion.typed) == 0)
            return SEGOPS_OK;
    }
    return fail_unknown("command", &suggestion);
}

static bool takes_option(const Command *command, const char *name) {
    for (const char *at = command->usage; (at = strstr(at, name)); at++)
        if ((at == command->usage || strchr(" [", at[-1])) && strchr(" ]", at[strlen(name)]))
            return true;
    return false;
}

static int check_usage(const Command *command, const Cli *cli, uint64_t given) {
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (given >> i & 1 && !takes_option(command, options[i].name))
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s does not apply here\nusage: segtune %s",
                        options[i].name, command->usage);
    if (cli->operand_count < command->fewest_operands ||
        cli->operand_count > command->most_operands)
        return FAIL(SEGOPS_ERR_ARGUMENT, "wrong number of operands\nusage: segtune %s",
                    command->usage);
    return SEGOPS_OK;
}

static int run_worker(int (*serve)(int socket), const char *parent_version) {
    int socket, error = child_attach(parent_version, &socket);
    if (!error)
        error = serve(socket);
    return error ? cli_fail(&(Cli){0}, error) : EXIT_DONE;
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (argc == 3 && strcmp(argv[1], COMPILE_WORKER_WORD) == 0)
        return run_worker(compile_worker_serve, argv[2]);
    if (argc == 3 && strcmp(argv[1], GPU_WORKER_WORD) == 0)
        return run_worker(gpu_worker_serve, argv[2]);
    Cli cli = {0};
    uint64_t given = 0;
    const Command *command = NULL;
    int error = parse_words(argc, argv, &cli, &given);
    if (cli.help || cli.version) {
        if (cli.help)
            print_help(stdout);
        else
            puts("segtune " SEGOPS_VERSION);
        return EXIT_DONE;
    }
    if (!error)
        error = choose_command(&cli, &command);
    if (!error)
        error = check_usage(command, &cli, given);
    return error ? cli_fail(&cli, error) : command->run(&cli);
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* a write past a size limit then fails like any other */
    int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("segtune: cannot write standard output");
        return EXIT_FAILED;
    }
    return status;
}
