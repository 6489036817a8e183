find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE)
    return()
endif()
if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75) # with PTX, which the driver compiles for any later GPU
endif()
enable_language(CUDA)

add_executable(tandem-cuda-example cuda_streams.cu)
target_link_libraries(tandem-cuda-example PRIVATE Tandem::cuda)
