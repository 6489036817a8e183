find_package(OpenCL QUIET)
find_path(TANDEM_CL_LAYER_HEADER CL/cl_layer.h HINTS ${OpenCL_INCLUDE_DIRS})
if(NOT OpenCL_FOUND OR NOT TANDEM_CL_LAYER_HEADER)
    tandem_module(OpenCL FALSE "the OpenCL 3.0 headers and a loader (Debian: ocl-icd-opencl-dev)")
    return()
endif()
tandem_module(OpenCL TRUE "")

add_compile_definitions(CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_1_APIS
                        CL_USE_DEPRECATED_OPENCL_1_2_APIS)

tandem_library(tandem-opencl NAME opencl
    DESCRIPTION "Tandem's GPU zones for OpenCL"
    HEADERS opencl.h
    PC_REQUIRES tandem OpenCL
    SOURCES
        clock.c
        context.c
        log.c
        queue.c
        result.c
        spans.c
        zone.c
        $<TARGET_OBJECTS:tandem-table>)
target_link_libraries(tandem-opencl PUBLIC tandem OpenCL::OpenCL PRIVATE Threads::Threads)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_compile_options(tandem-opencl PRIVATE -mprfchw)
endif()
tandem_package_needs(OpenCL)

# `tandem record` names it in OPENCL_LAYERS. It shares the library's engine, and so its queues.
add_library(tandem-opencl-layer MODULE
    layer/calls.c
    layer/commands.c
    layer/enqueue.c
    layer/extensions.c
    layer/kernels.c
    layer/layer.c
    layer/queues.c
    $<TARGET_OBJECTS:tandem-table>)
target_link_libraries(tandem-opencl-layer PRIVATE tandem-opencl Threads::Threads)

add_library(tandem-opencl-witness MODULE layer/witness.c)
target_link_libraries(tandem-opencl-witness PRIVATE tandem)
add_dependencies(tandem-opencl-layer tandem-opencl-witness)

foreach(module tandem-opencl-layer tandem-opencl-witness)
    target_link_options(${module} PRIVATE LINKER:-z,nodelete LINKER:-z,now)
    install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endforeach()
