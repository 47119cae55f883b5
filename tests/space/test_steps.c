/* Mistakes in calls, structs, tensor maps, variable options and partial outputs. */
#include "tests/space/spaces.h"

static const char *real_kernels(void) {
    return run_shell("cat tests/fuzz/corpus/space/real_kernels").out;
}

static void each_mistake_is_named(void **state) {
    (void)state;
    static const Mistake mistakes[] = {
        {"[cublas]", "['-Wl,-x']", "is not a library's name"},
        {"-maxrregcount={32 * tile}", "-I{tile}", "names a file or a folder cannot vary"},
        {"-maxrregcount={32 * tile}", "-{kind}", "can only follow '='"},
        {"run<{tile}>", "run(); exit", "holds only a C++ name"},
        {"{call: \"run<{tile}>\",", "{call: run, block: 1,", "'block'"},
        {"a.b: n", "'a;b': n", "is not the name of a field"},
        {"[n, 1], sums]", "stream, sums]", "only a call takes 'stream'"},
        {"[n, 1], sums]", "{bytes: 0g}, sums]", "pairs of hexadecimal digits"},
        {"[n, 1], sums]", "{bytes: 00 00, pointers: {0: x}}, sums]",
         "not the offset of a pointer in these 2 bytes"},
        {"[n, 1], sums]", "{bytes: 00000000 00000000, pointers: {0: n}}, sums]",
         "takes the names of arrays"},
        {"tensor_map: x", "tensor_map: n", "takes the name of an array"},
        {"box: [4, 8]", "box: [4]", "'box' needs 2 sizes here, not 1"},
        {"block: 32", "block: gpu.occupancy", "gpu.occupancy"},
        {", valid: [2, n]", "", "give its 'valid' part"},
        {"valid: [2, n]", "valid: [n]", "dimensions: 2, not 1"},
        {"[n, 1], sums]", "[n, 1], total]", "exists only for 'compare' and the reference"},
        {"total: {abs: 1}", "sums: {abs: 1}", "'sums' is not an output that is compared"},
        {"total: {out:", "total: {in:", "is an `out` array"},
    };
    Space *space;
    assert_ok(read_texts(real_kernels(), "", &space));
    space_free(space);
    check_mistakes(real_kernels(), mistakes, COUNT_OF(mistakes));
}

static ValueKind kind_of_bool_in(const char *values) {
    Space *space;
    assert_ok(read_texts(edited(real_kernels(), "[bool, u8]", values), "", &space));
    ValueKind kind = space->ops->axes[1].values[0].kind;
    space_free(space);
    return kind;
}

static void bool_is_a_type_only_beside_types(void **state) {
    (void)state;
    assert_int_equal(kind_of_bool_in("{values: [bool, u8], tune: [bool]}"), VALUE_TYPE);
    assert_int_equal(kind_of_bool_in("[bool, int]"), VALUE_SYMBOL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(bool_is_a_type_only_beside_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
