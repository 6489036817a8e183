# Fuzz targets for everything that Tandem parses. scripts/fuzz builds them with libFuzzer. In any
# other build each is a test, which replays its seeds and the inputs that once found a fault.

add_library(test-unpacked STATIC unpacked.c)
target_link_libraries(test-unpacked PUBLIC tandem-trace PRIVATE PkgConfig::LZ4)

add_library(fuzz-support STATIC fuzz.c tracy_peer.c viewer_client.c)
target_link_libraries(fuzz-support PUBLIC tandem-tracy-server tandem-viewer test-unpacked)

# Compiled in every build, so that the linters see them.
add_library(fuzz-replay OBJECT replay.c)
add_library(fuzz-trace-mutator OBJECT trace_mutator.c)

set(format_1 ${PROJECT_SOURCE_DIR}/tests/format/format-1.tandem)

# tandem_fuzz_target(NAME [SOURCES...] [LIBRARIES...] [MUTATOR...] [SEEDS...])
function(tandem_fuzz_target name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;MUTATOR;SEEDS")
    add_executable(fuzz-${name} ${name}_target.c ${arg_SOURCES})
    target_compile_definitions(fuzz-${name} PRIVATE FORMAT_1_TRACE="${format_1}"
                               INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
    target_link_libraries(fuzz-${name} PRIVATE fuzz-support ${arg_LIBRARIES})
    if(TANDEM_SANITIZE MATCHES fuzzer)
        target_link_libraries(fuzz-${name} PRIVATE ${arg_MUTATOR} -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz-${name} PRIVATE fuzz-replay)
        file(GLOB inputs CONFIGURE_DEPENDS inputs/${name}/*)
        add_test(NAME fuzz-${name} COMMAND fuzz-${name} ${arg_SEEDS} ${inputs})
        set_tests_properties(fuzz-${name} PROPERTIES TIMEOUT 240)
    endif()
endfunction()

tandem_fuzz_target(trace MUTATOR fuzz-trace-mutator SEEDS ${format_1}
    SOURCES "$<FILTER:$<TARGET_OBJECTS:tandem-command>,EXCLUDE,/main\\.c>"
    LIBRARIES $<TARGET_PROPERTY:tandem-command,LINK_LIBRARIES>)
tandem_fuzz_target(spool)
tandem_fuzz_target(tracy)
tandem_fuzz_target(viewer)

if(TANDEM_NVTX_INCLUDE_DIR)
    set(collector common/details.c nvtx/payloads.c nvtx/schemas.c)
    list(TRANSFORM collector PREPEND ${PROJECT_SOURCE_DIR}/annotations/)
    tandem_fuzz_target(payload SOURCES collector_double.c ${collector})
    target_include_directories(fuzz-payload SYSTEM PRIVATE ${TANDEM_NVTX_INCLUDE_DIR})
    target_compile_definitions(fuzz-payload PRIVATE NVTX_NO_IMPL)
    # These files also name parts of the collector that the target does not reach.
    foreach(symbol label_state nvtx_counters_table nvtx_default_domain nvtx_end_payloads
            nvtx_mark_payloads nvtx_pop_payloads nvtx_push_payloads nvtx_start_payloads
            nvtx_timestamp tandem_recorder_event tandem_recorder_site tandem_recorder_ticks)
        target_link_options(fuzz-payload PRIVATE LINKER:--defsym=${symbol}=collector_not_reached)
    endforeach()
endif()
