#include "runtime/launch/pack.h"

#include "runtime/plan/slot.h"
#include "runtime/plan/tensor_map.h"

#include <string.h>

static CUtensorMapDataType tensor_type(segops_type type) {
    switch (type) {
    case SEGOPS_U16:
    case SEGOPS_I16:
        return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case SEGOPS_U32:
        return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case SEGOPS_I32:
        return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case SEGOPS_U64:
        return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case SEGOPS_I64:
        return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case SEGOPS_F16:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case SEGOPS_BF16:
        return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case SEGOPS_F32:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case SEGOPS_F64:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default:
        return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    }
}

/* The driver numbers none, `least`, and its next two doublings from 0. */
static int choice_of(int64_t bytes, int64_t least) {
    return bytes == 4 * least ? 3 : (int)(bytes / least);
}

static int pack_tensor_map(Plan *plan, const KernelArg *passed, char *to) {
    const PlannedArg *array = &plan->args[passed->arg];
    PlannedTensorMap map;
    if (!array->passed[0])
        return SEGOPS_OK;
    TRY(plan_tensor_map(plan, passed, &map));
    cuuint64_t dims[MAX_TENSOR_RANK], strides[MAX_TENSOR_RANK] = {0};
    cuuint32_t box[MAX_TENSOR_RANK], steps[MAX_TENSOR_RANK];
    for (int i = 0; i < passed->map->rank; i++) {
        dims[i] = (cuuint64_t)map.dims[i];
        strides[i] = (cuuint64_t)map.strides[i];
        box[i] = (cuuint32_t)map.box[i];
        steps[i] = 1;
    }
    _Alignas(PARAMETER_ALIGNMENT) CUtensorMap encoded;
    void *start =
        (void *)(array->passed[0] +
                 (uint64_t)map.offset); // NOLINT(performance-no-int-to-ptr): a device pointer
    TRY(CU(TensorMapEncodeTiled, &encoded, tensor_type(array->type), (cuuint32_t)passed->map->rank,
           start, dims, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
           (CUtensorMapSwizzle)choice_of(map.swizzle, 32),
           (CUtensorMapL2promotion)choice_of(map.l2_promotion, 64),
           passed->map->fills_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                  : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    memcpy(to, &encoded, TENSOR_MAP_BYTES);
    return SEGOPS_OK;
}

static int pack_slot(Plan *plan, Slot slot, CUstream stream, char *to) {
    const KernelArg *passed = slot.passed;
    uint64_t words[2] = {(uintptr_t)stream};
    int64_t offset;
    if (passed->kind == PASS_BYTES)
        memcpy(to, passed->bytes, (size_t)passed->byte_count);
    if (passed->kind >= PASS_TENSOR_MAP)
        return passed->map ? pack_tensor_map(plan, passed, to) : SEGOPS_OK;
    if (passed->kind == PASS_VALUE) {
        TRY(slot_value(slot, &plan->env, words));
    } else if (passed->kind == PASS_ARG && plan->args[passed->arg].role == ARG_SCALAR) {
        TRY(slot_scalar(plan, slot, words));
    } else if (passed->kind == PASS_ARG) {
        TRY(plan_offset(plan, passed, &offset));
        words[0] = plan->args[passed->arg].passed[0];
        words[0] += words[0] ? (uint64_t)offset : 0;
        words[1] = plan->args[passed->arg].passed[1];
    }
    memcpy(to, words, (size_t)slot.bytes < sizeof words ? (size_t)slot.bytes : sizeof words);
    return SEGOPS_OK;
}

int pack_parameters(Plan *plan, PlannedStep *planned, CUstream stream, Packed *packed) {
    const Step *step = planned->step;
    char *end = packed->bytes;
    for (int i = 0; i < step->passed_count; i++) {
        Slot slot = slot_of(step, &planned->kernel->info, i);
        if (i < step->arg_count) {
            planned->params[i] = memset(end, 0, (size_t)slot.bytes);
            end += (size_t)(slot.bytes + PARAMETER_ALIGNMENT - 1) / PARAMETER_ALIGNMENT *
                   PARAMETER_ALIGNMENT;
        }
        TRY(pack_slot(plan, slot, stream,
                      (char *)planned->params[slot.passed->parameter] + slot.offset));
    }
    return SEGOPS_OK;
}
