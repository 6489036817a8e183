if(NOT TARGET Tandem::opencl)
    add_test(NAME opencl COMMAND sh -c "exit 77")
    set_tests_properties(opencl PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()
find_package(OpenCL REQUIRED)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_1_APIS
                        CL_USE_DEPRECATED_OPENCL_1_2_APIS CL_ENABLE_BETA_EXTENSIONS)

add_library(cl-device STATIC device.c)
target_link_libraries(cl-device PUBLIC OpenCL::OpenCL)

tandem_test_program(cl-plain SOURCES program_plain.c LIBRARIES cl-device ${CMAKE_DL_LIBS})
foreach(program zones.c cxx.cpp)
    cmake_path(GET program STEM name)
    tandem_test_program(cl-${name} SOURCES program_${program} LIBRARIES cl-device Tandem::opencl)
    tandem_test_program(cl-${name}-disabled SOURCES program_${program} LIBRARIES cl-device)
    target_compile_definitions(cl-${name}-disabled PRIVATE TANDEM_DISABLE)
endforeach()

add_library(cl-fake-layer MODULE fake_layer.c)
add_library(cl-fake-loader MODULE fake_loader.c)
target_link_libraries(cl-fake-loader PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(cl-fake-loader PROPERTIES OUTPUT_NAME OpenCL SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cl-fake-loader)

tandem_test(opencl-zones SOURCES test_zones.c traces.c)
tandem_test(opencl-layer SOURCES test_layer.c traces.c)

# A program that was not built with the sanitizer needs its runtime before it can load the layer.
set(foreign_program "")
if(TANDEM_SANITIZE MATCHES "address|thread")
    string(SUBSTRING ${CMAKE_MATCH_0} 0 1 letter)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${letter}san.so
                    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(foreign_program "LD_PRELOAD=${runtime}")
endif()
target_compile_definitions(test-opencl-layer PRIVATE FOREIGN_PROGRAM="${foreign_program}")
