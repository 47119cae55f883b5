/* Tunes the compiler for a bucket's winner. This comes after the search, which is the same with and
 * without it, so it can only gain. */
#include "tuner/engine/tuning.h"

#include "tuner/process/system.h"

enum { ROUNDS = 3, MOST_VARIANTS = 64, FIRST_SPILLING_COMPILER = 13000 };

typedef struct {
    Tuning *tuning;
    Candidate *leader;
    Config variants[MOST_VARIANTS];
    int variant_count;
    uint64_t *binaries; /* the hashes of those that were measured */
    size_t binary_count;
} KnobSearch;

bool options_tune_compiler(const Options *options, const Evaluator *evaluator, const Op *op) {
    return (options->tune_compiler || op->tune_compiler) && !options->refresh &&
           evaluator->verifies && !op_is_function(op);
}

/* ptxas ignores launch bounds beside a register cap. */
static void vary(KnobSearch *search, const Config *from, CompilerKnob knob, int value) {
    Config config = *from;
    if (knob == KNOB_MIN_BLOCKS || knob == KNOB_MAX_REGISTERS)
        config.knobs.at[KNOB_MIN_BLOCKS] = config.knobs.at[KNOB_MAX_REGISTERS] = 0;
    config.knobs.at[knob] = (uint8_t)value;
    if (search->variant_count < MOST_VARIANTS && !tuning_find(search->tuning, &config))
        search->variants[search->variant_count++] = config;
}

/* Halving the registers is as far as spills can pay. */
static void list_variants(KnobSearch *search, bool is_first_round) {
    static const int blocks[] = {1, 2, 3, 4, 5, 6, 8, 12, 16}, usages[] = {1, 3, 7, 10};
    static const int caps[] = {32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255};
    const Tuning *tuning = search->tuning;
    const Candidate *leader = search->leader;
    const Resources *used = &leader->resources;
    search->variant_count = 0;
    for (size_t i = 0; is_first_round && i < COUNT_OF(blocks); i++)
        if (blocks[i] <= 2 * used->blocks_per_sm &&
            blocks[i] * used->threads <= tuning->problem->site->gpu->threads_per_sm)
            vary(search, &leader->config, KNOB_MIN_BLOCKS, blocks[i]);
    for (size_t i = 0; is_first_round && i < COUNT_OF(caps); i++)
        if (2 * caps[i] >= used->registers &&
            caps[i] * used->threads <= tuning->problem->site->gpu->registers_per_block)
            vary(search, &leader->config, KNOB_MAX_REGISTERS, caps[i]);
    for (size_t i = 0; i < COUNT_OF(usages); i++)
        vary(search, &leader->config, KNOB_REGISTER_USAGE, usages[i]);
    for (size_t i = 0; i < tuning->count && tuning->compiler_version >= FIRST_SPILLING_COMPILER;
         i++) {
        const Candidate *tried = tuning->candidates[i];
        if (tried->resources.local_bytes && verdict_is_right(tried->verdict) &&
            (tried == leader || knobs_are_set(&tried->config.knobs)))
            vary(search, &tried->config, KNOB_SHARED_SPILLS, 1);
    }
}

/* A setting that the kernel cannot take is no candidate of the user's, and is passed over. */
static int is_new_binary(KnobSearch *search, const Config *config, bool *is_new) {
    Judgement judgement;
    TRY(tuning_judge(search->tuning, config, true, &judgement));
    *is_new = judgement.verdict == VERDICT_OK;
    for (size_t i = 0; i < search->binary_count; i++)
        *is_new &= search->binaries[i] != judgement.code_hash;
    return *is_new ? PUSH(search->binaries, search->binary_count, judgement.code_hash) : SEGOPS_OK;
}

static int try_variant(KnobSearch *search, const Config *config) {
    Tuning *tuning = search->tuning;
    Candidate *candidate;
    bool is_new;
    TRY(is_new_binary(search, config, &is_new));
    if (!is_new)
        return SEGOPS_OK;
    TRY(tuning_add(tuning, config, &candidate));
    TRY(trial_run(tuning, candidate, false));
    tuning_rank(tuning);
    if (candidate_is_complete(candidate, &tuning->ranking) &&
        candidate_score(candidate, &tuning->ranking) <
            candidate_score(search->leader, &tuning->ranking))
        search->leader = candidate;
    return trial_report(tuning, candidate, true);
}

static int run_rounds(KnobSearch *search) {
    TRY(is_new_binary(search, &search->leader->config, &(bool){false}));
    for (int round = 0; round < ROUNDS; round++) {
        list_variants(search, round == 0);
        for (int i = 0; i < search->variant_count; i++)
            tuning_prepare(search->tuning, &search->variants[i], NULL);
        for (int i = 0; i < search->variant_count; i++)
            TRY(try_variant(search, &search->variants[i]));
    }
    return SEGOPS_OK;
}

int compiler_knobs_tune(Tuning *tuning, Candidate **winner) {
    Candidate *plain = *winner;
    KnobSearch search = {.tuning = tuning, .leader = plain};
    int error = run_rounds(&search);
    free(search.binaries);
    TRY(error);
    tuning->compiler_trials = (int)search.binary_count;
    if (search.leader == plain)
        return SEGOPS_OK;
    TRY(rematch_run(tuning, winner));
    bool has_lost = *winner && (*winner == tuning_find_default(tuning) ||
                                clearly_beats(*winner, plain, &tuning->ranking));
    if (plain->verdict == VERDICT_OK && !has_lost)
        *winner = plain;
    return SEGOPS_OK;
}
