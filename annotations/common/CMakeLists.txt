# The NVTX and ITT collectors are one library, so that a thread's ranges of both share a stack.
# `tandem record` names it in NVTX_INJECTION64_PATH and INTEL_LIBITTNOTIFY64.
add_library(tandem-annotations MODULE
    details.c
    labels.c
    overlaps.c
    ranges.c
    ../itt/advisor.c
    ../itt/core.c
    ../itt/events.c
    ../itt/sync.c
    ../itt/tasks.c
    ${PROJECT_SOURCE_DIR}/trace/format/bytes.c
    ${PROJECT_SOURCE_DIR}/trace/format/checksum.c
    $<TARGET_OBJECTS:tandem-payload>
    $<TARGET_OBJECTS:tandem-table>)
target_include_directories(tandem-annotations SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tandem-annotations PRIVATE tandem Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(tandem-annotations PRIVATE LINKER:-z,nodelete LINKER:-z,now)
target_compile_options(tandem-annotations PRIVATE -fno-plt -fno-semantic-interposition)
install(TARGETS tandem-annotations LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
tandem_module(ITT TRUE "")

find_package(CUDAToolkit QUIET)
find_path(TANDEM_NVTX_INCLUDE_DIR nvtx3/nvToolsExtSemanticsTime.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
tandem_module(NVTX "${TANDEM_NVTX_INCLUDE_DIR}" "NVTX's headers from the CUDA toolkit 13 or later")
if(TANDEM_NVTX_INCLUDE_DIR)
    set(sources core.c counters.c names.c payloads.c schemas.c)
    list(TRANSFORM sources PREPEND ../nvtx/)
    target_sources(tandem-annotations PRIVATE ${sources})
    target_include_directories(tandem-annotations SYSTEM PRIVATE ${TANDEM_NVTX_INCLUDE_DIR})
    target_compile_definitions(tandem-annotations PRIVATE NVTX_NO_IMPL)
endif()
