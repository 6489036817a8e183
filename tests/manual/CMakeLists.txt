# manual_test(NAME): these read the docs and run other programs, so the sanitizers add nothing.
function(manual_test name)
    tandem_test(${name} SOURCES ${name}_test.c LABELS package)
    target_compile_definitions(test-${name} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                               BUILD_FOLDER="${PROJECT_BINARY_DIR}")
    add_dependencies(test-${name} tandem-command)
endfunction()

manual_test(shell)
add_dependencies(test-shell tandem-man-page)

manual_test(docs)
find_package(CUDAToolkit QUIET)
set(nvcc "")
if(TARGET Tandem::cuda AND CUDAToolkit_NVCC_EXECUTABLE)
    set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(fortran "")
if(TARGET Tandem::fortran)
    set(fortran "${CMAKE_Fortran_COMPILER} -I$<TARGET_PROPERTY:tandem-fortran,Fortran_MODULE_DIRECTORY>")
    add_dependencies(test-docs tandem-fortran)
endif()
target_compile_definitions(test-docs PRIVATE C_COMPILER="${CMAKE_C_COMPILER}" NVCC="${nvcc}"
    FORTRAN="${fortran}" CONDA="${TANDEM_CONDA_PREFIX}" HAS_DEMO=$<TARGET_EXISTS:tandem-demo>
    HAS_GPU_HEADERS=$<AND:$<TARGET_EXISTS:tandem-opencl>,$<TARGET_EXISTS:tandem-vulkan>>)
