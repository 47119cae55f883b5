#include "base/types.h"

#include <string.h>

const TypeInfo type_info[TYPE_COUNT] = {
    [SEGOPS_U8] = {"u8", "unsigned char", 1, false, false},
    [SEGOPS_I8] = {"i8", "signed char", 1, false, true},
    [SEGOPS_U16] = {"u16", "unsigned short", 2, false, false},
    [SEGOPS_I16] = {"i16", "short", 2, false, true},
    [SEGOPS_U32] = {"u32", "unsigned int", 4, false, false},
    [SEGOPS_I32] = {"i32", "int", 4, false, true},
    [SEGOPS_U64] = {"u64", "unsigned long long", 8, false, false},
    [SEGOPS_I64] = {"i64", "long long", 8, false, true},
    [SEGOPS_F16] = {"f16", "__half", 2, true, true},
    [SEGOPS_BF16] = {"bf16", "__nv_bfloat16", 2, true, true},
    [SEGOPS_F32] = {"f32", "float", 4, true, true},
    [SEGOPS_F64] = {"f64", "double", 8, true, true},
    [SEGOPS_B128] = {"b128", "uint4", 16, false, false},
    [SEGOPS_BOOL] = {"bool", "bool", 1, false, false},
    [SEGOPS_F8E4M3] = {"f8e4m3", "__nv_fp8_e4m3", 1, true, true},
    [SEGOPS_F8E5M2] = {"f8e5m2", "__nv_fp8_e5m2", 1, true, true},
};

int type_by_name(const char *name) {
    for (int type = 0; type < TYPE_COUNT; type++)
        if (strcmp(type_info[type].name, name) == 0)
            return type;
    return -1;
}
