// Only scanned, never compiled. TUNE_BLOCK_SIZE in a comment is no mention.
#include "every_key.cuh"
#include <cuda_fp16.h>

#if TUNE_STRATEGY_SMEM && !TUNE_DTYPE_U8
__shared__ TUNE_WIDE bins[TUNE_COPIES];
#endif
const char *text = "TUNE_HOW";
