#include "runtime/cuda/gpu.h"

#include "base/buffer.h"
#include "runtime/cuda/driver.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    int cc, shared_per_sm_kib, threads_per_sm, blocks_per_sm;
} Architecture;

static const Architecture architectures[] = {
    {70, 96, 2048, 32},   {75, 64, 1024, 16},   {80, 164, 2048, 32},  {86, 100, 1536, 16},
    {87, 164, 1536, 16},  {89, 100, 1536, 24},  {90, 228, 2048, 32},  {100, 228, 2048, 32},
    {107, 228, 1024, 16}, {110, 228, 1536, 24}, {120, 100, 1536, 24},
};

typedef struct {
    const char *short_name, *name;
    int cc, sms, l2_mib, memory_gib;
} Model;

static const Model models[] = {
    {"v100", "Tesla V100-SXM2-16GB", 70, 80, 6, 16},
    {"t4", "Tesla T4", 75, 40, 4, 15},
    {"a100", "NVIDIA A100-SXM4-80GB", 80, 108, 40, 80},
    {"a10", "NVIDIA A10", 86, 72, 6, 22},
    {"rtx3090", "NVIDIA GeForce RTX 3090", 86, 82, 6, 24},
    {"l4", "NVIDIA L4", 89, 58, 48, 22},
    {"l40s", "NVIDIA L40S", 89, 142, 96, 45},
    {"rtx4090", "NVIDIA GeForce RTX 4090", 89, 128, 72, 24},
    {"h100", "NVIDIA H100 80GB HBM3", 90, 132, 50, 79},
    {"h200", "NVIDIA H200", 90, 132, 60, 140},
    {"b200", "NVIDIA B200", 100, 148, 126, 178},
    {"rtx5090", "NVIDIA GeForce RTX 5090", 120, 170, 96, 32},
};

int gpu_query(int device, Gpu *gpu) {
    *gpu = (Gpu){0};
    int major = 0, minor = 0;
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } facts[] = {
        {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&gpu->sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&gpu->shared_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {&gpu->shared_per_sm, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
        {&gpu->threads_per_sm, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
        {&gpu->blocks_per_sm, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
        {&gpu->l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
        {&gpu->registers_per_block, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK},
    };
    TRY(driver_load());
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        TRY(CU(DeviceGetAttribute, facts[i].value, facts[i].attribute, device));
    size_t memory = 0;
    TRY(CU(DeviceTotalMem, &memory, device));
    TRY(CU(DeviceGetName, gpu->name, GPU_NAME_BYTES - 1, device));
    gpu->cc = 10 * major + minor;
    gpu->memory_bytes = (int64_t)memory;
    return SEGOPS_OK;
}

int gpu_by_identity(const char *name, int cc, int sms, Gpu *gpu) {
    const Architecture *nearest = NULL;
    for (size_t i = 0; i < COUNT_OF(architectures) && architectures[i].cc <= cc; i++)
        nearest = &architectures[i];
    if (!nearest)
        return FAIL(SEGOPS_ERR_NOT_FOUND,
                    "%s has compute capability %d.%d; 7.0 is the oldest known", name, cc / 10,
                    cc % 10);
    int reserved_kib = cc >= 80 ? 1 : 0;
    *gpu = (Gpu){.cc = cc,
                 .sms = sms,
                 .shared_per_block = (nearest->shared_per_sm_kib - reserved_kib) << 10,
                 .shared_per_sm = nearest->shared_per_sm_kib << 10,
                 .threads_per_sm = nearest->threads_per_sm,
                 .blocks_per_sm = nearest->blocks_per_sm,
                 .l2_bytes = 4 << 20,
                 .registers_per_block = 65536,
                 .memory_bytes = INT64_C(16) << 30};
    snprintf(gpu->name, sizeof gpu->name, "%s", name);
    gpu->is_guessed = true;
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strcmp(models[i].name, name) == 0 && models[i].sms == sms) {
            gpu->is_guessed = false;
            gpu->l2_bytes = models[i].l2_mib << 20;
            gpu->memory_bytes = (int64_t)models[i].memory_gib << 30;
        }
    return SEGOPS_OK;
}

#define LIMIT(name)                                                                                \
    { #name, offsetof(Gpu, name) }
static const struct {
    const char *name;
    size_t offset;
} limits[] = {LIMIT(shared_per_block), LIMIT(shared_per_sm), LIMIT(threads_per_sm),
              LIMIT(blocks_per_sm),    LIMIT(l2_bytes),      LIMIT(registers_per_block)};
#define MEMORY_LIMIT "memory_bytes"

void gpu_print_limits(const Gpu *gpu, Buffer *text) {
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        buffer_printf(text, "%s=%d,", limits[i].name,
                      *(const int *)((const char *)gpu + limits[i].offset));
    buffer_printf(text, MEMORY_LIMIT "=%" PRId64, gpu->memory_bytes);
}

static int read_limit(const char *text, const char *name, int64_t least, int64_t most,
                      int64_t *value) {
    size_t length = strlen(name);
    for (const char *at = text; *at; at += strcspn(at, ","), at += *at == ',') {
        if (strncmp(at, name, length) != 0 || at[length] != '=')
            continue;
        char *end;
        *value = strtoll(at + length + 1, &end, 10);
        if (end > at + length + 1 && strchr(",", *end) && *value >= least && *value <= most)
            return SEGOPS_OK;
    }
    return FAIL(SEGOPS_ERR_CACHE, "a record's 'limits' lack a valid %s: %s", name, text);
}

int gpu_by_record(const char *name, int cc, int sms, const char *text, Gpu *gpu) {
    TRY(gpu_by_identity(name, cc, sms, gpu));
    if (!*text)
        return SEGOPS_OK;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        int64_t value = 0;
        TRY(read_limit(text, limits[i].name, limits[i].offset != offsetof(Gpu, l2_bytes), INT_MAX,
                       &value));
        *(int *)((char *)gpu + limits[i].offset) = (int)value;
    }
    gpu->is_guessed = false;
    return read_limit(text, MEMORY_LIMIT, 1, INT64_MAX, &gpu->memory_bytes);
}

int gpu_by_name(const char *name, Gpu *gpu) {
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strcasecmp(models[i].short_name, name) == 0 || strcasecmp(models[i].name, name) == 0)
            return gpu_by_identity(models[i].name, models[i].cc, models[i].sms, gpu);
    Buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", models[i].short_name);
    error_set("unknown GPU '%s'; the known ones are %s", name, buffer_text(&known));
    buffer_free(&known);
    return SEGOPS_ERR_NOT_FOUND;
}
