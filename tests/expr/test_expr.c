/* Expected values are Python's. */
#include "runtime/expr/parse.h"
#include "tests/support/testing.h"

typedef struct {
    const char *text, *expected;
} Case;

typedef struct {
    Reading reading;
    const char *text;
    Buffer printed;
} Job;

static Snippet snippet_of(const Job *job) { return (Snippet){job->text, {"f", 1, 1}, true}; }

/* `z` is 0 and `n` is 7, unknown until evaluation, so that nothing with them is folded. */
static void evaluate(void *context) {
    static const Gpu gpu = {.cc = 90, .sms = 132, .l2_bytes = 50 << 20};
    Job *job = context;
    Reading *reading = &job->reading;
    Value type = {.kind = VALUE_TYPE, .integer = SEGOPS_BF16}, result;
    Value ways[] = {lex_symbol(reading, (Place){0}, "smem", 4),
                    lex_symbol(reading, (Place){0}, "atomic", 6)};
    Scope z = {"z", "", node_variable(reading, DO_AXIS, 0, "z", NULL, 0), NULL};
    Scope n = {"n", "", node_variable(reading, DO_AXIS, 1, "n", NULL, 0), &z};
    Scope dtype = {"dtype", "", node_variable(reading, DO_AXIS, 2, "dtype", &type, 1), &n};
    Scope way = {"way", "", node_variable(reading, DO_PARAM, 0, "way", ways, 2), &dtype};
    Env env = {.gpu = &gpu,
               .axes = {value_int(0), value_int(7), type},
               .params = {ways[1]},
               .batch.longest = 9};
    int error = expr_eval(expr_parse(reading, &way, snippet_of(job), PARSE_SPACE), &env, &result);
    if (error)
        reading_escape(reading, error);
    value_print(result, &job->printed);
}

static void list(void *context) {
    Job *job = context;
    Values values = {0};
    values_parse(&job->reading, snippet_of(job), &values);
    for (int i = 0; i < values.count; i++)
        buffer_printf(&job->printed, "%s%s", i ? " " : "",
                      reading_value_text(&job->reading, values.items[i]));
}

/* An expected text that starts with "f:" is the start of an error. */
static void check(void (*work)(void *), const Case *cases, size_t count) {
    for (const Case *c = cases; c < cases + count; c++) {
        Job job = {.reading.file = "f", .text = c->text};
        int error = reading_try(&job.reading, work, &job);
        const char *got = error ? segops_last_error() : buffer_text(&job.printed);
        bool right = strncmp(c->expected, "f:", 2) == 0
                         ? error == SEGOPS_ERR_SPACE && strstr(got, c->expected) == got
                         : strcmp(got, c->expected) == 0;
        if (!right)
            fail_msg("%s gave \"%s\", not \"%s\"", c->text, got, c->expected);
        buffer_free(&job.printed);
        reading_free(&job.reading);
    }
}

static void arithmetic_is_pythons(void **state) {
    (void)state;
    static const Case cases[] = {
        {"1 + 2 * n - 3", "12"},
        {"-n // 2", "-4"},
        {"n // -2", "-4"},
        {"n // 4", "1"},
        {"-n % 3", "2"},
        {"n % -3", "-2"},
        {"n % 4", "3"},
        {"n / 2", "3.5"},
        {"14 / n", "2.0"},
        {"-n ** 2", "-49"},
        {"2 ** 3 ** 2", "512"},
        {"2 ** -(z + 2)", "0.25"},
        {"z ** z", "1"},
        {"(z - 2) ** 63", "-9223372036854775808"},
        {"-7.5 // (z + 2)", "-4.0"},
        {"-7.5 % (z + 2)", "0.5"},
        {"1 // (z + 0.1)", "9.0"},
        {"1 << n + 1", "256"},
        {"-n >> 1", "-4"},
        {"-n >> 200", "-1"},
        {"z << 200", "0"},
        {"n & 3 | 8", "11"},
        {"~n", "-8"},
        {"+n", "7"},
        {"1_000 + 0x1e-1", "1029"},
        {"1e-5", "1e-05"},
        {".5", "0.5"},
        {"true + True + false", "2"},
        {"n\n+\t1 ", "8"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void logic_is_pythons(void **state) {
    (void)state;
    static const Case cases[] = {
        {"1 < n <= 7", "1"},
        {"9 > n > 8", "0"},
        {"n & 1 == 1", "1"},
        {"n == 7.0", "1"},
        {"2**53 + 1 + z > 2.0**53", "1"},
        {"z or n", "7"},
        {"n and 2.5", "2.5"},
        {"z and 1 // z", "0"},
        {"n or 1 // 0", "7"},
        {"not n == 6", "1"},
        {"1 if z else 2 if n else 3", "2"},
        {"n in [1, 7]", "1"},
        {"n not in (1, 7)", "0"},
        {"n in []", "0"},
        {"way == 'atomic'", "1"},
        {"way in ['smem']", "0"},
        {"dtype != f32 and dtype == 'bf16'", "1"},
        {"f64 if n else dtype", "f64"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void functions_and_fields(void **state) {
    (void)state;
    static const Case cases[] = {
        {"min(9, n, 8)", "7"},
        {"max(n, 2.5)", "7"},
        {"abs(-n)", "7"},
        {"int(-n / 2)", "-3"},
        {"float(n)", "7.0"},
        {"ceil_div(n, 2)", "4"},
        {"ceil_div(-n, 2)", "-3"},
        {"ceil_div(9223372036854775807, n)", "1317624576693539401"},
        {"round_up(n, 3)", "9"},
        {"round_up(z, 3)", "0"},
        {"log2(n)", "2"},
        {"next_pow2(n + 1)", "8"},
        {"next_pow2(z)", "1"},
        {"prev_pow2(n)", "4"},
        {"gcd(-n * 4, 6)", "2"},
        {"sizeof(dtype)", "2"},
        {"is_float(dtype)", "1"},
        {"is_signed(u8)", "0"},
        {"gpu.sms + gpu.cc", "222"},
        {"gpu.l2_bytes >> 20", "50"},
        {"batch.longest", "9"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void pythons_other_spellings(void **state) {
    (void)state;
    static const Case cases[] = {
        {"0b101 + 0o17 + 0XF", "35"},
        {"math.ceil(n / 2)", "4"},
        {"floor(-n / 2)", "-4"},
        {"round(n / 2) + round(2.5 + z) + round(n)", "13"},
        {"np.sqrt(n + 9)", "4.0"},
        {"math.log2(n + 1)", "3.0"},
        {"math.log2(n) % 1 == 0", "0"},
        {"math.log(n + 1, 2)", "3.0"},
        {"pow(n, 2) + math.gcd(n, 14)", "56"},
        {"bool(n) + bool(z)", "1"},
        {"z is False and n is not 1", "1"},
        {"math.sqrt(-n)", "f:1:1: no real result"},
        {"math.log(z)", "f:1:1: no real result"},
        {"0b2", "f:1:1: '0b2' is not a number"},
        {"os.getpid()", "f:1:1: unknown function 'os.getpid'"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void calls_on_lists(void **state) {
    (void)state;
    static const Case cases[] = {
        {"min([9, n, 8])", "7"},
        {"max((z, n))", "7"},
        {"max([n])", "7"},
        {"max((z + 1) * 2, 1)", "2"},
        {"max([1, n][1], 3)", "7"},
        {"max(n % i for i in range(1, 6))", "3"},
        {"sum([n, 1] + [2] * 3)", "14"},
        {"math.prod([n, 2, 3])", "42"},
        {"len(range(0, 9, 2)) + sum([]) + prod([])", "6"},
        {"all(x > 0 for x in [n, z])", "0"},
        {"all([n, 3]) + any([z, n]) + all([]) + any([])", "3"},
        {"n in {1, 7}", "1"},
        {"n in [2**i - 1 for i in range(4)]", "1"},
        {"n in range(1, 10**9, 3)", "1"},
        {"n in range(0, 10**9, 3)", "0"},
        {"n in range(n)", "0"},
        {"n in range(9, 0, -2)", "1"},
        {"[4, 5, 6][z + 1] + (4, 5, 6)[z - 1] + [n][z]", "18"},
        {"[4, 5][n]", "f:1:7: an index outside its list"},
        {"[4][n]", "f:1:4: an index outside its list"},
        {"min([])", "f:1:1: min() of an empty list"},
        {"sum(range(n))", "f:1:1: a list's length and order must be constant"},
        {"len([i for i in [1, 2] if i < n])", "f:1:1: a list's length and order must be constant"},
        {"[1, 2] + 1", "f:1:8: a list needs an index"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void faults_have_a_place(void **state) {
    (void)state;
    static const Case cases[] = {
        {"1 + n // z", "f:1:7: division by zero in 7 // 0"},
        {"1 % 0", "f:1:3: division by zero"},
        {"n / 0.0", "f:1:3: division by zero"},
        {"z ** -1", "f:1:3: division by zero"},
        {"ceil_div(n, z)", "f:1:1: division by zero in ceil_div(7, 0)"},
        {"2**62 * n", "f:1:7: overflow in 4611686018427387904 * 7"},
        {"2**63", "f:1:2: overflow"},
        {"n << 61", "f:1:3: overflow"},
        {"-(-2)**63", "f:1:1: overflow"},
        {"(-2)**63 // (z - 1)", "f:1:10: overflow"},
        {"next_pow2(2**62 + n)", "f:1:1: overflow"},
        {"int(1e19 + z)", "f:1:1: overflow"},
        {"1e308 * n", "f:1:7: overflow"},
        {"(-n) ** 0.5", "f:1:6: no real result"},
        {"log2(z)", "f:1:1: a value below 1"},
        {"1 << -n", "f:1:3: a negative shift"},
        {"(way if n else 1) + 1", "f:1:19: '+' takes a number, not a symbol"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const Case cases[] = {
        {"2^20", "f:1:2: '^' is refused"},
        {"n && z", "f:1:3: write 'and'"},
        {"n ? 1 : 2", "f:1:3: write 'b if a else c'"},
        {"n = 1", "f:1:3: write '=='"},
        {"way == \xe2\x80\x98smem", "f:1:8: expressions are ASCII"},
        {"2,5", "f:1:2: expected an operator or the end, not ','; numbers take a decimal point"},
        {"010", "f:1:1: '010' has a leading zero"},
        {"4k", "f:1:1: '4k' is not a number"},
        {"9223372036854775808", "f:1:1: '9223372036854775808' does not fit"},
        {"1 + dtpye", "f:1:5: unknown name 'dtpye'; did you mean 'dtype'?"},
        {"gpu.sm", "f:1:1: unknown name 'gpu.sm'; did you mean 'gpu.sms'?"},
        {"sizeof(float)", "f:1:8: unknown name 'float'; did you mean 'f32'?"},
        {"ceildiv(n, 2)", "f:1:1: unknown function 'ceildiv'; did you mean 'ceil_div'?"},
        {"way == smem", "f:1:8: unknown name 'smem'; a symbol needs quotes"},
        {"way != 'atomics'", "f:1:5: 'atomics' is not a value of way; did you mean 'atomic'?"},
        {"way in ['smem', 'l2']", "f:1:17: 'l2' is not a value of way"},
        {"z and way == 1", "f:1:11: this compares a symbol with an integer"},
        {"z and ceil_div(n / 2, 2)", "f:1:7: 'ceil_div' takes an integer, not a float"},
        {"gcd(n)", "f:1:1: gcd() takes 2 arguments, not 1"},
        {"(n + 1", "f:1:7: expected ')', but the expression ends"},
        {"n if z", "f:1:7: expected 'else'"},
        {"", "f:1:1: expected a value"},
    };
    check(evaluate, cases, COUNT_OF(cases));
}

static void lists_of_values(void **state) {
    (void)state;
    static const Case cases[] = {
        {"range(3)", "0 1 2"},
        {"range(9, 0, -4)", "9 5 1"},
        {"range(9223372036854775806, 9223372036854775807, 5)", "9223372036854775806"},
        {"[1] + list(range(2, 4)) + [2**4,]", "1 2 3 16"},
        {"[12 // i for i in range(5) if i if i != 3]", "12 6 3"},
        {"[10 * i + j for i in [1, 2] for j in range(i)] + [0]", "10 20 21 0"},
        {"[min(i, 2) for i in [i + 1 for i in range(3)]]", "1 2 2"},
        {"[i for i in []]", ""},
        {"[smem, 'atomic', f32, true]", "smem atomic f32 1"},
        {"(1, 2)", "1 2"},
        {"(1 + 2)", "3"},
        {"sorted(set([4, 1] + [2**i for i in range(3)]))", "1 2 4"},
        {"list(reversed(np.arange(3)))", "2 1 0"},
        {"tuple(2**i for i in range(int(math.log2(8))))", "1 2 4"},
        {"[max([i, 1]) for i in {0, 2, 0}]", "1 2"},
        {"in", "in"},
        {"range", "range"},
        {"2**10", "1024"},
        {"range(1, 9, 0)", "f:1:6: the step of a range cannot be 0"},
        {"range(2.5)", "f:1:6: 'range' takes an integer"},
        {"[1 // i for i in range(2)]", "f:1:4: division by zero"},
        {"['-O3']", "f:1:2: the symbol '-O3' is not a C identifier"},
    };
    check(list, cases, COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_is_pythons),   cmocka_unit_test(logic_is_pythons),
        cmocka_unit_test(functions_and_fields),    cmocka_unit_test(faults_have_a_place),
        cmocka_unit_test(mistakes_are_named),      cmocka_unit_test(lists_of_values),
        cmocka_unit_test(pythons_other_spellings), cmocka_unit_test(calls_on_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
