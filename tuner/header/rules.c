/* The rules come in the order in which libsegops looks: the very shape, its bucket, other winners
 * that are right there, and the defaults. */
#include "tuner/header/rules.h"

#include "runtime/plan/config.h"
#include "runtime/serve/table.h"
#include "tuner/process/system.h"

#include <inttypes.h>

/* A rule is "if (A && B) return ...;", with any number of tests. */
typedef struct {
    Rules *rules;
    Buffer tests;
    bool is_impossible;
} Rule;

static Buffer *next_test(Rule *rule) {
    buffer_printf(&rule->tests, "%s", rule->tests.length ? " && " : "");
    return &rule->tests;
}

static void test_expr(Rule *rule, const Expr *expr) {
    CPrinter *printer = &rule->rules->printer;
    bool holds = true;
    if (expr && expr->uses.axes)
        c_print_node(printer, expr->root, next_test(rule));
    else
        rule->is_impossible |= expr_holds(expr, &printer->env, &holds) || !holds;
}

static void test_size(Rule *rule, int axis, const char *comparison, int64_t number) {
    c_print_axis(&rule->rules->printer, axis, next_test(rule));
    buffer_printf(&rule->tests, " %s %" PRId64, comparison, number);
}

static void test_range(Rule *rule, int axis, Range range) {
    CPrinter *printer = &rule->rules->printer;
    const Axis *own = &printer->op->axes[axis];
    if (own->values) {
        Buffer *tests = next_test(rule);
        buffer_printf(tests, "(");
        for (int i = 0, printed = 0; i < own->value_count; i++)
            if (range.values >> i & 1) {
                buffer_printf(tests, "%s", printed++ ? " || " : "");
                c_print_axis(printer, axis, tests);
                buffer_printf(tests, " == ");
                c_print_value(printer, own->values[i], tests);
            }
        buffer_printf(tests, "%s)", range.values ? "" : "0");
        return;
    }
    if (range.low > 0)
        test_size(rule, axis, range.low == range.high ? "==" : ">=", range.low);
    if (range.high < INT64_MAX && (range.low != range.high || range.low <= 0))
        test_size(rule, axis, "<=", range.high);
    if (range.multiple_of > 1 && range.low != range.high) {
        test_size(rule, axis, "%", range.multiple_of);
        buffer_printf(&rule->tests, " == 0");
    }
}

/* The shapes that are in the bucket, or the very shape if it is exact, and in the box. Either may
 * be NULL. */
static void test_shape(Rule *rule, const Bucket *bucket, bool is_exact, const Range *box) {
    const Op *op = rule->rules->printer.op;
    for (int i = 0; i < op->axis_count; i++) {
        Range range = box ? box[i] : (Range){0, INT64_MAX, 1, UINT64_MAX};
        bool is_bound = bucket && (op->axes[i].keyed || is_exact) && bucket->low[i] >= 0;
        if (is_bound && op->axes[i].values) {
            range.values &= UINT64_C(1) << bucket->low[i];
        } else if (is_bound) {
            range.low = bucket->low[i] > range.low ? bucket->low[i] : range.low;
            range.high = bucket->high[i] < range.high ? bucket->high[i] : range.high;
        }
        rule->is_impossible |= op->axes[i].values ? !range.values : range.low > range.high;
        if (box || is_bound)
            test_range(rule, i, range);
    }
}

static void test_legal(Rule *rule, const Config *config, int constraint_count) {
    CPrinter *printer = &rule->rules->printer;
    const Op *op = printer->op;
    for (int i = 0; i < op->param_count; i++)
        printer->env.params[i] = op->params[i].values[config->at[i]];
    env_changed(&printer->env);
    for (int i = 0; i < constraint_count; i++)
        test_expr(rule, op->constraints[i]);
}

/* Returns `config`, which may be NULL. */
static int end_rule(Rule *rule, const Config *config, const char *indent) {
    Rules *rules = rule->rules;
    size_t index = 0;
    while (config && index < rules->config_count && !config_equal(&rules->configs[index], config))
        index++;
    int error = buffer_check(&rule->tests);
    if (!error && !rule->is_impossible && config && index == rules->config_count)
        error = PUSH(rules->configs, rules->config_count, *config);
    if (!rule->is_impossible && rule->tests.length)
        buffer_printf(&rules->text, "%sif (%s)\n    ", indent, rule->tests.data);
    if (!rule->is_impossible && config)
        buffer_printf(&rules->text, "%sreturn &segtune_all[%zu];\n", indent, index);
    else if (!rule->is_impossible)
        buffer_printf(&rules->text, "%sreturn NULL;\n", indent);
    buffer_free(&rule->tests);
    return error;
}

#define IN_GPU "        "

/* Where a parameter does not exist, the library would serve another configuration than this. */
static void test_winner(Rule *rule, const Config *config, int constraint_count) {
    const Op *op = rule->rules->printer.op;
    test_legal(rule, config, constraint_count);
    for (int i = 0; i < op->param_count; i++)
        test_expr(rule, config->at[i] ? op->params[i].when : NULL);
}

static int add_winner(Rules *rules, const Entry *entry, const Bucket *bucket, bool is_exact) {
    const Op *op = rules->printer.op;
    for (int box = 0; box < (op->always_right ? 1 : entry->coverage.box_count); box++) {
        Rule rule = {.rules = rules};
        test_shape(&rule, bucket, is_exact,
                   op->always_right ? NULL
                                    : entry->coverage.ranges + (ptrdiff_t)box * op->axis_count);
        test_winner(&rule, &entry->config, op->legal_count);
        TRY(end_rule(&rule, &entry->config, IN_GPU));
    }
    return SEGOPS_OK;
}

/* First those that are worth trying. With `wrong` set, a default of that id gives NULL instead. */
static int add_defaults(Rules *rules, const Bucket *bucket, uint64_t wrong, const char *indent) {
    const Op *op = rules->printer.op;
    for (int i = 0; i < op->default_count * (op->constraint_count > op->legal_count ? 2 : 1); i++) {
        const Preset *preset = &op->defaults[i % op->default_count];
        Rule rule = {.rules = rules};
        test_shape(&rule, bucket, false, NULL);
        test_expr(&rule, preset->when);
        test_legal(&rule, &preset->config,
                   i < op->default_count ? op->constraint_count : op->legal_count);
        bool is_last = !rule.is_impossible && !rule.tests.length;
        TRY(end_rule(&rule, config_id(op, &preset->config) == wrong ? NULL : &preset->config,
                     indent));
        if (is_last)
            return SEGOPS_OK;
    }
    return bucket ? SEGOPS_OK : end_rule(&(Rule){.rules = rules}, NULL, indent);
}

static bool is_served(const Entry *entry) {
    return entry->same_model && !entry->hidden && !entry->stale && !entry->withdrawn;
}

/* Whether a winner may be lent, as a variable of the header, since many buckets ask. */
typedef enum { LENT_NEVER, LENT_WHERE_IT_FITS, LENT_ALWAYS } Lent;

static Lent declare_fit(Rules *rules, const Entry *entry, size_t number) {
    Rule rule = {.rules = rules};
    test_winner(&rule, &entry->config, rules->printer.op->constraint_count);
    Lent lent = rule.is_impossible  ? LENT_NEVER
                : rule.tests.length ? LENT_WHERE_IT_FITS
                                    : LENT_ALWAYS;
    if (lent == LENT_WHERE_IT_FITS)
        buffer_printf(&rules->text, IN_GPU "const int fits_%zu = %s;\n" IN_GPU "(void)fits_%zu;\n",
                      number, rule.tests.data, number);
    rules->text.failed |= rule.tests.failed;
    buffer_free(&rule.tests);
    return lent;
}

static int add_lenders(const Table *table, const Advice *advice, int count, const Lent *lent,
                       Rules *rules) {
    for (int i = 0; i < count; i++) {
        size_t number = (size_t)(advice[i].entry - table->entries);
        Rule rule = {.rules = rules, .is_impossible = lent[number] == LENT_NEVER};
        if (lent[number] == LENT_WHERE_IT_FITS)
            buffer_printf(next_test(&rule), "fits_%zu", number);
        TRY(end_rule(&rule, &advice[i].entry->config, IN_GPU "    "));
        if (lent[number] == LENT_ALWAYS)
            break;
    }
    return SEGOPS_OK;
}

static int add_borrower(segops_op *op, Table *table, size_t index, const Lent *lent, Rules *rules) {
    Bucket bucket = buckets_get(&table->buckets, index);
    Advice advice[MAX_ADVICE];
    int count = 0;
    TRY(table_advise_bucket(op, table, index, advice, &count));
    Rule inside = {.rules = rules};
    test_shape(&inside, &bucket, false, NULL);
    buffer_printf(&rules->text, IN_GPU "if (%s) {\n",
                  inside.tests.length ? inside.tests.data : "1");
    rules->text.failed |= inside.tests.failed;
    buffer_free(&inside.tests);
    TRY(add_lenders(table, advice, count, lent, rules));
    buffer_printf(&rules->text, IN_GPU "}\n");
    return SEGOPS_OK;
}

/* A space that is always right lends each bucket the nearest winner that is worth trying. */
static int add_borrowed(segops_op *op, Table *table, Rules *rules) {
    Lent *lent;
    TRY(ALLOCATE(lent, table->entry_count));
    for (size_t i = 0; i < table->entry_count; i++)
        lent[i] =
            is_served(&table->entries[i]) ? declare_fit(rules, &table->entries[i], i) : LENT_NEVER;
    int error = SEGOPS_OK;
    for (size_t index = 0; !error && index < table->buckets.count; index++)
        error = add_borrower(op, table, index, lent, rules);
    free(lent);
    return error;
}

typedef enum { PASS_SHAPES, PASS_BUCKETS, PASS_BEYOND, PASS_WRONG_DEFAULTS, PASS_COUNT } Pass;

static int add_entry(Rules *rules, const Entry *entry, Pass pass) {
    bool is_exact = entry->record->exact;
    if (pass == PASS_WRONG_DEFAULTS && entry->same_model && !entry->stale &&
        entry->record->wrong_default)
        return add_defaults(rules, &entry->bucket, entry->record->wrong_default, IN_GPU);
    if (!is_served(entry) || pass == PASS_WRONG_DEFAULTS)
        return SEGOPS_OK;
    if (pass == PASS_BEYOND)
        return rules->printer.op->always_right ? SEGOPS_OK : add_winner(rules, entry, NULL, false);
    return is_exact == (pass == PASS_SHAPES) ? add_winner(rules, entry, &entry->bucket, is_exact)
                                             : SEGOPS_OK;
}

static int add_gpu(segops_op *op, const Gpu *gpu, Rules *rules) {
    Table *table;
    TRY(table_find(op, gpu, &table));
    size_t winners = 0;
    for (const Entry *entry = table->entries; entry < table->entries + table->entry_count;
         entry++) {
        winners += is_served(entry);
        rules->counts->stale += entry->same_model && entry->stale && !entry->hidden;
    }
    rules->counts->winners += winners;
    rules->printer.env.gpu = gpu;
    buffer_printf(&rules->text, "    if (gpu_sms == %d && strcmp(gpu_name, \"", gpu->sms);
    for (const unsigned char *at = (const unsigned char *)gpu->name; *at; at++)
        buffer_printf(&rules->text,
                      *at < ' ' || *at > '~' || strchr("\"\\?", *at) ? "\\%03o" : "%c", *at);
    buffer_printf(&rules->text, "\") == 0) {\n");
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        if (pass == PASS_BEYOND && op->op->always_right && winners)
            TRY(add_borrowed(op, table, rules));
        for (size_t i = 0; i < table->entry_count; i++)
            TRY(add_entry(rules, &table->entries[i], pass));
    }
    TRY(add_defaults(rules, NULL, 0, IN_GPU));
    buffer_printf(&rules->text, "    }\n");
    return SEGOPS_OK;
}

/* A precondition that depends on the GPU is left to the caller. */
static int add_refusals(Rules *rules) {
    const Op *op = rules->printer.op;
    Rule accepted = {.rules = rules};
    for (int i = 0; i < op->axis_count; i++) {
        const Axis *axis = &op->axes[i];
        if (!axis->values && !axis->from && axis->min == 0)
            test_size(&accepted, i, ">=", 0);
        if (!axis->from)
            test_range(&accepted, i, (Range){axis->min, axis->max, axis->multiple_of, UINT64_MAX});
    }
    for (int i = 0; i < op->requirement_count; i++)
        test_expr(&accepted, op->requirements[i].that->uses.gpu ? NULL : op->requirements[i].that);
    if (accepted.tests.length)
        buffer_printf(&rules->text, "    if (!(%s))\n        return NULL;\n", accepted.tests.data);
    int error = buffer_check(&accepted.tests);
    buffer_free(&accepted.tests);
    return error;
}

int rules_write(segops_op *op, const Gpu *gpus, int gpu_count, Rules *rules) {
    Gpu weakest; /* stands for any GPU that has no winners */
    TRY(gpu_by_name("t4", &weakest));
    weakest.cc = 70;
    rules->printer.env.gpu = &weakest;
    TRY(add_refusals(rules));
    for (int i = 0; i < gpu_count; i++)
        TRY(add_gpu(op, &gpus[i], rules));
    rules->printer.env.gpu = &weakest;
    int error = add_defaults(rules, NULL, 0, "    ");
    rules->printer.env.gpu = NULL;
    return error || !rules->printer.lacks_memory ? error : FAIL_MEMORY();
}
