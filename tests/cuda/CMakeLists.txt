if(NOT TARGET Tandem::cuda)
    return()
endif()
find_package(CUDAToolkit 13 QUIET)
if(NOT CUDAToolkit_FOUND)
    message(STATUS "Tandem's CUDA tests: not built, they need the CUDA toolkit 13")
    return()
endif()

# The double has a folder to itself, so that only LD_LIBRARY_PATH can bring it in.
set(double_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cuda-double)
function(cuda_double target file)
    add_library(${target} SHARED ${ARGN})
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${double_folder})
    # LeakSanitizer can crash on the dynamic TLS of a library that is loaded late.
    target_compile_options(${target} PRIVATE -ftls-model=initial-exec)
    target_link_libraries(${target} PRIVATE tandem-cuda-headers Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
cuda_double(cuda-double libcuda.so.1 double/contexts.c double/streams.c)
foreach(major 12 13)
    cuda_double(cupti-double-${major} libcupti.so.${major}
                double/activity.c double/callbacks.c double/records.c)
    target_link_libraries(cupti-double-${major} PRIVATE cuda-double)
endforeach()

add_library(cuda-kernels STATIC kernels.c)

# These run on a real GPU too: see scripts/check-gpu.
foreach(name cuda-plain cuda-zoned)
    tandem_test_program(${name} SOURCES workload.c
                        LIBRARIES cuda-kernels CUDA::cuda_driver ${CMAKE_DL_LIBS})
endforeach()
target_compile_definitions(cuda-plain PRIVATE TANDEM_DISABLE)
target_link_libraries(cuda-zoned PRIVATE Tandem::cuda)
tandem_test_program(cuda-verify SOURCES verify.c LIBRARIES tandem-trace)
add_library(cuda-bare-client MODULE bare_client.c)
target_link_libraries(cuda-bare-client PRIVATE tandem-cuda-libraries)

tandem_test_program(cuda-macros SOURCES macros.cpp LIBRARIES Tandem::cuda)
target_compile_definitions(cuda-macros PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
tandem_test_program(cuda-macros-disabled SOURCES macros.cpp)
target_compile_definitions(cuda-macros-disabled PRIVATE TANDEM_DISABLE)

foreach(name tracing zones faults tools)
    tandem_test(cuda-${name} SOURCES test_${name}.c LABELS cuda)
    target_compile_definitions(test-cuda-${name} PRIVATE DOUBLE_FOLDER="${double_folder}"
                               REAL_CUPTI="$<TARGET_FILE:CUDA::cupti>"
                               TOOLKIT_PROGRAMS="${CUDAToolkit_BIN_DIR}"
                               SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                               BUILD_FOLDER="${PROJECT_BINARY_DIR}")
    add_dependencies(test-cuda-${name} tandem-command cupti-double-12 cupti-double-13 cuda-plain
                     cuda-zoned cuda-verify cuda-bare-client cuda-macros cuda-macros-disabled)
endforeach()
if(TARGET tandem-cuda-example)
    add_dependencies(test-cuda-tools tandem-cuda-example)
endif()
