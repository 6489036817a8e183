set(tracy_programs "")
macro(tracy_program name)
    tandem_test_program(${name} ${ARGN})
    list(APPEND tracy_programs ${name})
endmacro()

add_library(tracy-test-support STATIC support.c)
target_link_libraries(tracy-test-support PUBLIC test-support)

# The same sources with and without TRACY_ENABLE.
tracy_program(tracy-c SOURCES c_program.c LIBRARIES Tandem::tracy)
tracy_program(tracy-c-disabled SOURCES c_program.c)
target_include_directories(tracy-c-disabled PRIVATE ${PROJECT_SOURCE_DIR}/include/tracy)
tracy_program(tracy-cxx SOURCES cxx_program.cpp LIBRARIES Tandem::tracy)
tracy_program(tracy-cxx-disabled SOURCES cxx_program.cpp)
set_target_properties(tracy-cxx tracy-cxx-disabled PROPERTIES CXX_STANDARD 14)

tracy_program(tracy-calls SOURCES calls_program.c LIBRARIES Tandem::tracy ${CMAKE_DL_LIBS})
foreach(name one two)
    add_library(tracy-plugin-${name} MODULE plugin.c)
    target_link_libraries(tracy-plugin-${name} PRIVATE Tandem::tracy)
    target_compile_definitions(tracy-plugin-${name} PRIVATE NAME="${name}")
    list(APPEND tracy_programs tracy-plugin-${name})
endforeach()

tandem_test(tracy-api SOURCES api_test.c LIBRARIES tracy-test-support)
target_compile_definitions(test-tracy-api PRIVATE
                           TRACY_LIBRARY="$<TARGET_FILE:tandem-tracy>")

# Compiled against Tracy's own header, and linked only to our library.
find_package(Tracy QUIET CONFIG)
if(Tracy_FOUND AND NOT Tracy_VERSION VERSION_GREATER_EQUAL 0.14)
    tracy_program(tracy-c-foreign SOURCES c_program.c)
    tandem_use_tracys_headers(tracy-c-foreign)
    target_compile_definitions(tracy-c-foreign PRIVATE TRACY_ENABLE FOREIGN_HEADER)
    target_link_libraries(tracy-c-foreign PRIVATE $<TARGET_FILE:tandem-tracy>
                          -Wl,-rpath,$<TARGET_FILE_DIR:tandem-tracy>)
    add_dependencies(tracy-c-foreign tandem-tracy)
endif()

if(TARGET Tandem::fortran)
    tracy_program(tracy-fortran SOURCES program.f90 LIBRARIES Tandem::fortran)
endif()
if(TARGET cl-device)
    tracy_program(tracy-opencl SOURCES opencl_program.cpp LIBRARIES Tandem::tracy cl-device)
    target_compile_definitions(tracy-opencl PRIVATE CL_TARGET_OPENCL_VERSION=300)
endif()
if(TARGET vulkan-test-support)
    tracy_program(tracy-vk SOURCES vulkan_program.cpp LIBRARIES Tandem::tracy vulkan-setup)
    tandem_test(tracy-vulkan SOURCES vulkan_test.c LIBRARIES vulkan-test-support)
    add_dependencies(test-tracy-vulkan tracy-vk)
endif()
if(TARGET cuda-double)
    find_package(CUDAToolkit REQUIRED QUIET)
    tracy_program(tracy-cuda SOURCES cuda_program.cpp
                  LIBRARIES Tandem::tracy CUDA::cuda_driver cuda-kernels)
    add_dependencies(tracy-cuda cupti-double-13)
endif()
add_dependencies(test-tracy-api tandem-command ${tracy_programs})

# Each of these needs something optional, and is skipped without it.
foreach(part c-foreign fortran opencl cuda)
    if(TARGET tracy-${part})
        add_test(NAME tracy-${part} COMMAND test-tracy-api ${part})
    else()
        add_test(NAME tracy-${part} COMMAND sh -c "exit 77")
    endif()
    set_tests_properties(tracy-${part} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

tandem_test(tracy-package SOURCES package_test.c LABELS package)
target_compile_definitions(test-tracy-package PRIVATE
    SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}"
    LIBRARY_DIR="${CMAKE_INSTALL_LIBDIR}"
    FORTRAN="$<$<TARGET_EXISTS:tandem-fortran>:${CMAKE_Fortran_COMPILER}>")
