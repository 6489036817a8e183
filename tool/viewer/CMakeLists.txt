pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.71)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
add_custom_command(
    OUTPUT assets.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page -DOUTPUT=assets.c
            -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
    DEPENDS Embed.cmake ${page_files}
    COMMENT "Embedding the viewer's page"
    VERBATIM)

add_library(tandem-viewer STATIC
    api_analysis.c
    api_event.c
    api_overview.c
    api_pixels.c
    api_trace.c
    api_zone.c
    event_pixels.c
    events.c
    request.c
    routes.c
    server.c
    source.c
    ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
target_link_libraries(tandem-viewer PUBLIC tandem-analysis
    PRIVATE tandem-loopback tandem-text PkgConfig::MICROHTTPD)
