set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-O2>) # as most users' programs are built

# The peer is optional: name its prefix in CMAKE_PREFIX_PATH. Programs that link it are run only
# through bench_run_tracy().
find_package(Tracy QUIET CONFIG)
file(COPY with-tracy DESTINATION ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_library(bench-harness STATIC harness.c)
target_link_libraries(bench-harness PUBLIC tandem-trace)
target_compile_definitions(bench-harness PRIVATE
    BENCH_PATH="${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# tandem_bench_program(NAME SOURCES... [LIBRARIES...]). scripts/bench runs those named bench-*.
function(tandem_bench_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE Threads::Threads ${arg_LIBRARIES})
    if(Tracy::TracyClient IN_LIST arg_LIBRARIES)
        tandem_use_tracys_headers(${name})
    endif()
endfunction()

add_library(zones-library SHARED workload_tandem.c)
target_link_libraries(zones-library PRIVATE tandem)
tandem_bench_program(zones-floor SOURCES workload_main.c workload_floor.c)
tandem_bench_program(zones-tandem SOURCES workload_main.c workload_tandem.c LIBRARIES tandem)
tandem_bench_program(zones-shared SOURCES workload_main.c LIBRARIES zones-library)
if(Tracy_FOUND)
    tandem_bench_program(zones-tracy SOURCES workload_main.c workload_tracy.cpp
                         LIBRARIES Tracy::TracyClient)
    set_source_files_properties(workload_tracy.cpp PROPERTIES COMPILE_OPTIONS -Wno-shadow)
endif()
tandem_bench_program(bench-cpu SOURCES cpu.c LIBRARIES bench-harness)

tandem_bench_program(zones-in-turns SOURCES workload_turns.c LIBRARIES zones-library)
add_library(view-session STATIC view_session.c)
target_link_libraries(view-session PUBLIC viewer-client m)
tandem_bench_program(bench-view SOURCES view.c LIBRARIES bench-harness view-session)
target_compile_definitions(bench-view PRIVATE PAGE_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/view-page")
tandem_bench_program(bench-export SOURCES export.c LIBRARIES bench-harness)
target_compile_definitions(bench-export PRIVATE EXPORT_PROGRAM="$<TARGET_FILE:export-program>")
add_dependencies(bench-export export-program)
add_subdirectory(opencl)
add_subdirectory(vulkan)

if(TARGET cuda-plain)
    tandem_bench_program(bench-cuda SOURCES cuda.c LIBRARIES bench-harness)
    target_compile_definitions(bench-cuda PRIVATE TEST_PROGRAMS="$<TARGET_FILE_DIR:cuda-plain>")
    add_dependencies(bench-cuda cuda-plain cuda-zoned cuda-bare-client cupti-double-13)
endif()

tandem_bench_program(report-launches SOURCES report_launches.c LIBRARIES tandem zones-library)
tandem_bench_program(bench-report SOURCES report.c LIBRARIES bench-harness)
if(TARGET cl-device)
    tandem_bench_program(report-steps SOURCES report_steps.c LIBRARIES tandem cl-device)
    target_compile_definitions(report-steps PRIVATE CL_TARGET_OPENCL_VERSION=300)
endif()
include(annotations.cmake)
add_subdirectory(scale)
add_subdirectory(tracy)
