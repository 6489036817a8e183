tandem_test_program(viewer-scenes SOURCES scenes.c LIBRARIES tandem)
add_library(viewer-client STATIC client.c)
target_link_libraries(viewer-client PUBLIC tandem-trace)

tandem_test(viewer-pixels SOURCES pixels.c)
tandem_test(viewer-server SOURCES server.c LIBRARIES tandem-viewer viewer-client)

add_test(NAME viewer-browser
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser.sh ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}
                 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(viewer-browser PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS browser)
