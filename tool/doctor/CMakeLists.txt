add_library(tandem-doctor STATIC checks.c trial.c)
target_link_libraries(tandem-doctor PUBLIC tandem-analysis)

# It takes only the APIs' headers, and loads their libraries if the machine has them.
add_executable(tandem-probe probe.c)
target_link_libraries(tandem-probe PRIVATE tandem Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tandem-probe PROPERTIES ENABLE_EXPORTS ON INSTALL_RPATH "$ORIGIN/.."
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tandem)
install(TARGETS tandem-probe DESTINATION ${CMAKE_INSTALL_LIBDIR}/tandem)

if(TARGET Tandem::cuda)
    find_package(CUDAToolkit QUIET)
    target_sources(tandem-probe PRIVATE probe_cuda.c)
    target_include_directories(tandem-probe SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(TARGET Tandem::opencl)
    target_sources(tandem-probe PRIVATE probe_opencl.c)
    target_include_directories(tandem-probe SYSTEM PRIVATE ${OpenCL_INCLUDE_DIR})
endif()
if(TARGET Tandem::vulkan)
    target_sources(tandem-probe PRIVATE probe_vulkan.c)
    target_include_directories(tandem-probe SYSTEM PRIVATE ${Vulkan_INCLUDE_DIR})
endif()
