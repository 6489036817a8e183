/* What `tandem record` and the layer agree on. */
#ifndef TANDEM_GPU_OPENCL_ENVIRONMENT_H
#define TANDEM_GPU_OPENCL_ENVIRONMENT_H

#define LAYER_FILE "libtandem-opencl-layer.so"
#define WITNESS_FILE "libtandem-opencl-witness.so"

#define LOADER_ADVICE "run the program with ocl-icd 2.3 or later, or Khronos's loader"

/* A copy of OPENCL_LAYERS, from which the layer mends the damage that ocl-icd does to it. */
#define LAYERS_COPY_VARIABLE "TANDEM_OPENCL_LAYERS"

#endif
