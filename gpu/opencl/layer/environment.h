/* What `tandem record` tells the layer through the environment. */
#ifndef TANDEM_GPU_OPENCL_ENVIRONMENT_H
#define TANDEM_GPU_OPENCL_ENVIRONMENT_H

/* A copy of OPENCL_LAYERS, from which the layer mends the damage that ocl-icd does to it. */
#define LAYERS_COPY_VARIABLE "TANDEM_OPENCL_LAYERS"

#endif
