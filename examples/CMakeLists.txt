
if(TARGET Tandem::opencl)
    add_executable(tandem-demo opencl_pipeline.c)
    target_link_libraries(tandem-demo PRIVATE Tandem::opencl Threads::Threads m)
endif()
add_subdirectory(vulkan)

if(TARGET Tandem::cuda)
    include(cuda.cmake)
endif()
