if(NOT TARGET Tandem::vulkan)
    return()
endif()
find_package(Vulkan QUIET)
find_program(TANDEM_GLSLANG glslangValidator)
tandem_module("Vulkan examples and tests" ${TANDEM_GLSLANG} "glslangValidator (Debian: glslang-tools)")
if(NOT TANDEM_GLSLANG)
    return()
endif()

add_custom_command(OUTPUT logistic.spv.h DEPENDS logistic.comp
    COMMAND ${TANDEM_GLSLANG} --quiet -V -x -o logistic.spv.h
            ${CMAKE_CURRENT_SOURCE_DIR}/logistic.comp)

# The tests and benchmarks set Vulkan up with this too.
add_library(vulkan-setup STATIC setup.c logistic.spv.h)
target_include_directories(vulkan-setup PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vulkan-setup PUBLIC Vulkan::Vulkan)

add_executable(tandem-example-vulkan compute.c)
target_link_libraries(tandem-example-vulkan PRIVATE vulkan-setup Tandem::vulkan)

if(TARGET Tandem::opencl)
    add_executable(tandem-example-mixed mixed.c)
    target_link_libraries(tandem-example-mixed PRIVATE vulkan-setup Tandem::vulkan Tandem::opencl)
endif()
