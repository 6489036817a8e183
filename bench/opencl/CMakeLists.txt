if(NOT TARGET Tandem::opencl)
    return()
endif()
find_package(OpenCL REQUIRED)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_2_APIS)

add_library(launch-main OBJECT launch_main.c)
target_link_libraries(launch-main PUBLIC bench-harness OpenCL::OpenCL)

tandem_bench_program(launch-tandem SOURCES launch_tandem.c LIBRARIES launch-main Tandem::opencl)
tandem_bench_program(launch-plain SOURCES launch_tandem.c LIBRARIES launch-main)
target_compile_definitions(launch-plain PRIVATE TANDEM_DISABLE)
if(Tracy_FOUND)
    tandem_bench_program(launch-tracy SOURCES launch_tracy.cpp
                         LIBRARIES launch-main Tracy::TracyClient)
endif()
tandem_bench_program(bench-opencl SOURCES opencl.c LIBRARIES bench-harness)
