// Stands in for the toolkit's header of this name.
#pragma once

#include "cuda_fp16.h"

typedef emu::NarrowFloat<7> __nv_bfloat16, nv_bfloat16;
typedef emu::NarrowPair<__nv_bfloat16> __nv_bfloat162, nv_bfloat162;
EMU_NARROW_FLOAT(__nv_bfloat16, bfloat16)
