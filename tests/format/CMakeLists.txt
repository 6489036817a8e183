add_compile_definitions(FORMAT_1_TRACE="${CMAKE_CURRENT_SOURCE_DIR}/format-1.tandem"
                        FORMAT_1_TEXT="${CMAKE_CURRENT_SOURCE_DIR}/format-1.txt")
tandem_test(format-released SOURCES released_test.c LIBRARIES tandem-analysis)
tandem_test(format-hostile SOURCES hostile_test.c LIBRARIES test-unpacked)
add_dependencies(test-format-hostile fuzz-trace)
