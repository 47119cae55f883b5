/* The cubin reader against ptxas, and the launch limits against NVIDIA's occupancy calculator. */
#include "base/file.h"
#include "runtime/cuda/toolkit.h"
#include "tests/compile/compiling.h"

#include <stdlib.h>

#define KERNELS "tests/compile/data/kernels"

static const char *nvcc_word(void) {
    Buffer path = {0};
    assert_ok(toolkit_find_nvcc(&path));
    const char *word = format_text("'%s'", path.data);
    buffer_free(&path);
    return word;
}

/* The number before `unit` on the line, or 0. */
static int figure(const char *line, const char *unit) {
    const char *end = memmem(line, strcspn(line, "\n"), unit, strlen(unit));
    if (!end)
        return 0;
    while (end[-1] != ' ')
        end--;
    return (int)strtol(end, NULL, 10);
}

typedef struct {
    const char *log;
    int cc, kernels;
} Expected;

static int compare_with_log(const KernelInfo *kernel, void *user) {
    Expected *expected = user;
    const char *entry = strstr(expected->log, format_text("entry function '%s'", kernel->symbol));
    assert_non_null(entry);
    const char *used = strstr(entry, "Used ");
    assert_int_equal(kernel->cc, expected->cc);
    assert_int_equal(kernel->registers, figure(used, " registers"));
    assert_int_equal(kernel->static_shared, figure(used, " bytes smem"));
    assert_int_equal(kernel->local_bytes, figure(used, " bytes cumulative stack"));
    expected->kernels++;
    return SEGOPS_OK;
}

/* As compile_binary() makes it for a request with no instance. */
static Buffer read_as_binary(const char *path) {
    Buffer binary = {0};
    buffer_append(&binary, (char[BINARY_ALIGNMENT]){0}, BINARY_ALIGNMENT);
    assert_ok(file_read(path, SIZE_MAX, &binary));
    return binary;
}

static void assert_declarations(const Buffer *binary) {
    KernelInfo kernel;
    assert_ok(binary_find_kernel(binary->data, binary->length, "bounded", &kernel));
    assert_int_equal(kernel.max_threads, 256);
    assert_int_equal(kernel.static_shared, 400);
    assert_int_equal(kernel.param_count, 3);
    assert_memory_equal(kernel.param_bytes, ((int[]){8, 1, 8}), 3 * sizeof(int));
    assert_ok(binary_find_kernel(binary->data, binary->length, "wide", &kernel));
    assert_int_equal(kernel.max_threads, 0);
    assert_int_equal(kernel.param_count, 3);
    assert_memory_equal(kernel.param_bytes, ((int[]){2, 20000, 8}), 3 * sizeof(int));
}

static void figures_match_ptxas_on_every_target(void **state) {
    (void)state;
    static const int targets[] = {70, 75, 80, 89, 90, 100, 120};
    const char *ptx = temp_path("k.ptx"), *cubin = temp_path("k.cubin");
    int oldest;
    assert_ok(compiler_oldest_target(COMPILER_NVCC, &oldest));
    oldest = oldest < 70 ? 70 : oldest;
    const char *nvcc = nvcc_word();
    assert_int_equal(
        run_shell("%s -ptx -arch=sm_%d " KERNELS ".cu -o %s", nvcc, oldest, ptx).status, 0);
    const char *known = run_shell("%s --list-gpu-code", nvcc).out;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (!strstr(known, format_text("sm_%d\n", targets[i])))
            continue;
        Ran ran =
            run_shell("%s -cubin -arch=sm_%d -Xptxas -v %s -o %s", nvcc, targets[i], ptx, cubin);
        assert_int_equal(ran.status, 0);
        Buffer binary = read_as_binary(cubin);
        Expected expected = {ran.err, targets[i], 0};
        assert_ok(cubin_each_kernel(binary.data + BINARY_ALIGNMENT,
                                    binary.length - BINARY_ALIGNMENT, compare_with_log, &expected));
        assert_int_equal(expected.kernels, 4);
        assert_declarations(&binary);
        buffer_free(&binary);
    }
}

static void a_cubin_from_cuda_12_is_read(void **state) {
    (void)state;
    Buffer binary = read_as_binary(KERNELS ".sm_70.cubin");
    assert_declarations(&binary);
    buffer_free(&binary);
}

/* Each copy has its exact size, so that a sanitizer sees any read past it. */
static int find_in_copy(const Buffer *binary, size_t length, size_t flipped, int mask) {
    char *copy = malloc(length + !length);
    assert_non_null(copy);
    memcpy(copy, binary->data, length);
    if (flipped < length)
        copy[flipped] = (char)(copy[flipped] ^ mask);
    KernelInfo kernel;
    int error = binary_find_kernel(copy, length, "bounded", &kernel);
    if (!error)
        assert_in_range(kernel_max_threads(&kernel, &(Gpu){.registers_per_block = 65536}), 0, 1024);
    free(copy);
    return error;
}

static void damaged_cubins_are_safe_to_read(void **state) {
    (void)state;
    Buffer binary = read_as_binary(KERNELS ".sm_70.cubin");
    for (size_t length = 0; length < binary.length / 2; length += 1 + length / 16)
        assert_int_equal(find_in_copy(&binary, length, SIZE_MAX, 0), SEGOPS_ERR_COMPILE);
    for (size_t at = 0; at < binary.length; at++) {
        int error = find_in_copy(&binary, binary.length, at, at % 2 ? 0xff : 0x41);
        assert_true(error == SEGOPS_OK || error == SEGOPS_ERR_COMPILE);
    }
    buffer_free(&binary);
}

static void largest_blocks_match_the_occupancy_calculator(void **state) {
    (void)state;
    Ran ran = run_shell("%s -w tests/compile/data/largest_blocks.cpp -o %s && %s", nvcc_word(),
                        temp_path("oracle"), temp_path("oracle"));
    assert_int_equal(ran.status, 0);
    Gpu gpu = {.registers_per_block = 65536};
    char *next = (char *)ran.out;
    for (int i = 0; i < 3 * 255; i++) {
        KernelInfo kernel = {.registers = i % 255 + 1};
        int threads = (int)strtol(next, &next, 10);
        assert_int_equal(kernel_max_threads(&kernel, &gpu), threads);
        assert_ok(kernel_check_fit(&kernel, &gpu, threads, 0));
        assert_int_equal(kernel_check_fit(&kernel, &gpu, threads + 1, 0), SEGOPS_ERR_RESOURCES);
    }
}

static void the_scarcest_resource_limits_the_resident_blocks(void **state) {
    (void)state;
    static const struct {
        int registers, threads, shared, blocks;
    } cases[] = {
        {16, 32, 0, 32}, {32, 768, 0, 2}, {55, 128, 0, 9}, {69, 256, 0, 3}, {32, 64, 32768, 6}};
    Gpu gpu;
    assert_ok(gpu_by_name("h100", &gpu));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(kernel_resident_blocks(&(KernelInfo){.registers = cases[i].registers},
                                                &gpu, cases[i].threads, cases[i].shared),
                         cases[i].blocks);
}

static void refusals_give_the_numbers(void **state) {
    (void)state;
    static const struct {
        KernelInfo kernel;
        int threads, shared;
        const char *reason;
    } cases[] = {
        {{.registers = 66}, 1024, 0, "66 registers (allocated as 72) x 1024 threads > 65536"},
        {{.registers = 72}, 900, 0, "72 registers x 900 threads (allocated as 1024) > 65536"},
        {{.max_threads = 100}, 101, 0, "101 threads > the kernel's launch bounds of 100"},
        {{.registers = 8}, 1025, 0, "1025 threads > 1024 in a block"},
        {{.static_shared = 4}, 1, 997, "4 static + 997 dynamic bytes of shared memory > 1000"},
        {{.cc = 89}, 1, 0, "code for sm_89 does not run on sm_86"},
    };
    Gpu gpu = {.cc = 86, .registers_per_block = 65536, .shared_per_block = 1000};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(
            kernel_check_fit(&cases[i].kernel, &gpu, cases[i].threads, cases[i].shared),
            SEGOPS_ERR_RESOURCES);
        assert_string_equal(segops_last_error(), cases[i].reason);
    }
    KernelInfo fitting = {.cc = 80, .registers = 64, .static_shared = 4};
    assert_ok(kernel_check_fit(&fitting, &gpu, 1024, 996));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_match_ptxas_on_every_target),
        cmocka_unit_test(a_cubin_from_cuda_12_is_read),
        cmocka_unit_test(damaged_cubins_are_safe_to_read),
        cmocka_unit_test(largest_blocks_match_the_occupancy_calculator),
        cmocka_unit_test(the_scarcest_resource_limits_the_resident_blocks),
        cmocka_unit_test(refusals_give_the_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
