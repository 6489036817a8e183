pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson>=2.13)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

add_library(tandem-text STATIC text.c)
target_link_libraries(tandem-text PUBLIC tandem-trace PkgConfig::JANSSON PRIVATE PkgConfig::UTF8PROC)

add_library(tandem-loopback STATIC loopback.c)
target_link_libraries(tandem-loopback PRIVATE tandem-trace)

add_library(tandem-analysis STATIC
    analysis/debug_info.c
    analysis/diff.c
    analysis/diff_doubts.c
    analysis/find.c
    analysis/flame.c
    analysis/frames.c
    analysis/grouping.c
    analysis/histogram.c
    analysis/locks.c
    analysis/memory.c
    analysis/paths.c
    analysis/plots.c
    analysis/probes.c
    analysis/report.c
    analysis/report_findings.c
    analysis/report_gpu.c
    analysis/report_host.c
    analysis/report_ranks.c
    analysis/report_zones.c
    analysis/series.c
    analysis/stats.c
    analysis/suitability.c
    analysis/suitability_schedule.c
    analysis/symbols.c
    analysis/work_order.c)
target_link_libraries(tandem-analysis PUBLIC tandem-text PRIVATE tandem-table PkgConfig::LIBDW stdc++ m)

# Which collectors were built.
add_compile_definitions(ATTACH_CUDA=$<TARGET_EXISTS:tandem-cuda>
                        ATTACH_NVTX=$<BOOL:${TANDEM_NVTX_INCLUDE_DIR}>
                        ATTACH_OPENCL=$<TARGET_EXISTS:tandem-opencl-layer>
                        ATTACH_VULKAN=$<TARGET_EXISTS:tandem-vulkan-layer>)

add_subdirectory(doctor)
add_subdirectory(tracy)
add_subdirectory(viewer)

add_executable(tandem-command
    cli/attach.c
    cli/attach_annotations.c
    cli/attach_mpi.c
    cli/capture_options.c
    cli/child.c
    cli/cli.c
    cli/complete.c
    cli/diff.c
    cli/doctor.c
    cli/export.c
    cli/info.c
    cli/info_events.c
    cli/main.c
    cli/output_file.c
    cli/record.c
    cli/report.c
    cli/sampler.c
    cli/stats.c
    cli/suitability.c
    cli/table.c
    cli/tracy.c
    cli/view.c
    export/chrome.c
    export/csv.c
    export/exporter.c
    export/perfetto.c
    export/series.c
    export/sqlite.c
    export/timeline.c)
set_target_properties(tandem-command PROPERTIES OUTPUT_NAME tandem EXPORT_NAME command)
target_link_libraries(tandem-command PRIVATE tandem-analysis tandem-doctor tandem-text
                      tandem-tracy-server tandem-viewer PkgConfig::SQLITE ${CMAKE_DL_LIBS})
add_dependencies(tandem-command tandem-annotations tandem-mpi tandem-probe)
if(TARGET tandem-cuda)
    target_sources(tandem-command PRIVATE cli/attach_cuda.c)
    add_dependencies(tandem-command tandem-cuda)
endif()
foreach(api opencl vulkan)
    if(TARGET tandem-${api}-layer)
        target_sources(tandem-command PRIVATE cli/attach_${api}.c)
        add_dependencies(tandem-command tandem-${api}-layer)
    endif()
endforeach()

file(RELATIVE_PATH bin_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(tandem-command PRIVATE TANDEM_VERSION="${PROJECT_VERSION}"
                           BIN_TO_LIBRARIES="${bin_to_libraries}")
install(TARGETS tandem-command EXPORT Tandem)
add_subdirectory(manual)
