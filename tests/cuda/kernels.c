#include "tests/cuda/kernels.h"

const char kernels_ptx[] = {
#embed "kernels.ptx" suffix(, 0)
};
