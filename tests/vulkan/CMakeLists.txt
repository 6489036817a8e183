if(NOT TANDEM_EXAMPLES)
    add_subdirectory(${PROJECT_SOURCE_DIR}/examples/vulkan examples)
endif()
if(NOT TARGET vulkan-setup)
    return()
endif()

add_library(vulkan-fault-layer MODULE fault_layer.c)
target_link_libraries(vulkan-fault-layer PRIVATE Tandem::vulkan Threads::Threads)
file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/vulkan-faults/faults.json INPUT faults.json)

tandem_test_program(vulkan-program SOURCES program.c program_layer.c program_zones.c
                    LIBRARIES vulkan-setup Tandem::vulkan)

# One source in every way that it can be built.
tandem_test_program(vulkan-cxx SOURCES header.cpp LIBRARIES vulkan-setup Tandem::vulkan)
tandem_test_program(vulkan-disabled SOURCES header.cpp LIBRARIES vulkan-setup)
target_compile_definitions(vulkan-disabled PRIVATE TANDEM_DISABLE)
tandem_test_program(vulkan-volk SOURCES volk_program.c LIBRARIES Tandem::vulkan ${CMAKE_DL_LIBS})

add_library(vulkan-test-support STATIC support.c)
target_link_libraries(vulkan-test-support PUBLIC test-support)
target_compile_definitions(vulkan-test-support PRIVATE SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
foreach(name clock layer record zones)
    tandem_test(vulkan-${name} SOURCES test_${name}.c LIBRARIES vulkan-test-support)
endforeach()
if(TARGET tandem-example-mixed)
    target_compile_definitions(test-vulkan-record PRIVATE WITH_MIXED_EXAMPLE)
endif()

# A program that was built without a sanitizer needs its library first, to load a sanitized layer.
set(sanitizer "")
if(TANDEM_SANITIZE MATCHES "address|thread")
    string(SUBSTRING ${CMAKE_MATCH_0} 0 1 letter)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${letter}san.so
                    OUTPUT_VARIABLE sanitizer OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
target_compile_definitions(vulkan-test-support PUBLIC SANITIZER_LIBRARY="${sanitizer}")
add_library(vulkan-keep-loaded MODULE keep_loaded.c)
target_compile_options(vulkan-keep-loaded PRIVATE -fno-sanitize=all)
target_link_options(vulkan-keep-loaded PRIVATE -fno-sanitize=all)
