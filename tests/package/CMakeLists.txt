tandem_test(package SOURCES package_test.c LABELS package)
target_compile_definitions(test-package PRIVATE
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}"
    LIBRARY_DIR="${CMAKE_INSTALL_LIBDIR}" WITH_OPENCL=$<TARGET_EXISTS:tandem-opencl>
    FORTRAN="$<$<TARGET_EXISTS:tandem-fortran>:${CMAKE_Fortran_COMPILER}>")
set_tests_properties(package PROPERTIES TIMEOUT 900) # it builds Tandem twice
