pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)
pkg_check_modules(XXHASH REQUIRED libxxhash)

# What the recorder and the reader share. Each brings its own heap_resize().
add_library(tandem-format OBJECT
    format/bytes.c
    format/checksum.c
    format/column.c
    format/dictionary.c
    format/encoder.c
    format/host.c
    format/spool.c
    format/unit.c
    format/writer.c)
target_include_directories(tandem-format SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tandem-format PUBLIC PkgConfig::LZ4)

# The reader decodes payloads to show them, and the NVTX collector to check them.
add_library(tandem-payload OBJECT payload.c payload_value.c)

# Apart from the rest, because it uses malloc and every module may take a copy.
add_library(tandem-table OBJECT format/table.c)

if(TANDEM_TOOL)
    add_library(tandem-trace STATIC
        array.c
        blocks.c
        broker.c
        chunk.c
        close.c
        edges.c
        envelope.c
        events.c
        fibers.c
        follow.c
        files.c
        gpu_fit.c
        host_clock.c
        hosts.c
        layouts.c
        load.c
        parallel.c
        parts.c
        piece.c
        pixels.c
        progress.c
        pyramid.c
        recover.c
        scan.c
        shared_notes.c
        span_index.c
        spans.c
        trace.c
        zones.c
    )
    target_link_libraries(tandem-trace PRIVATE tandem-format tandem-payload tandem-table PUBLIC Threads::Threads m)
endif()
