pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

if(TANDEM_SANITIZE)
    add_compile_definitions(SANITIZED)
endif()
add_compile_definitions(EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>)

add_library(test-support STATIC support/run.c support/zones.c)
target_link_libraries(test-support PUBLIC tandem-trace PkgConfig::CMOCKA)
target_compile_definitions(test-support PUBLIC
    TANDEM_COMMAND="${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}/tandem"
    TEST_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# tandem_test_program(NAME SOURCES... [LIBRARIES...]): a program for tests to record.
function(tandem_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE Threads::Threads ${arg_LIBRARIES})
endfunction()

# tandem_test(NAME SOURCES... [LIBRARIES...] [LABELS...]): a cmocka test. Exit status 77 skips.
function(tandem_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
    add_executable(test-${name} ${arg_SOURCES})
    target_link_libraries(test-${name} PRIVATE test-support ${arg_LIBRARIES})
    add_test(NAME ${name} COMMAND test-${name})
    set(seconds 240)
    if(CMAKE_CROSSCOMPILING)
        set(seconds 1200)
    endif()
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${seconds}
                         LABELS "${arg_LABELS}"
                         ENVIRONMENT_MODIFICATION "TSAN_OPTIONS=string_append: atexit_sleep_ms=0")
endfunction()

add_subdirectory(viewer)
add_subdirectory(recorder)
add_subdirectory(trace)
add_subdirectory(gpu)
add_subdirectory(command)
add_subdirectory(export)
add_subdirectory(mpi)
add_subdirectory(package)
add_subdirectory(opencl)
add_subdirectory(vulkan)
add_subdirectory(format)
add_subdirectory(cuda)
add_subdirectory(annotations)
add_subdirectory(report)
add_subdirectory(tracy)
add_subdirectory(wire)
add_subdirectory(manual)
add_subdirectory(faults)
add_subdirectory(fuzz)
