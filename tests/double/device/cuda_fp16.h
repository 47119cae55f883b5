// Stands in for the toolkit's header of this name.
#pragma once

#include "narrow_float.cuh"

typedef emu::NarrowFloat<10> __half, half;
typedef emu::NarrowPair<__half> __half2, half2;
EMU_NARROW_FLOAT(__half, half)
