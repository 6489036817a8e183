add_compile_definitions(FORMAT_1_TRACE="${CMAKE_CURRENT_SOURCE_DIR}/format-1.tandem"
                        FORMAT_1_TEXT="${CMAKE_CURRENT_SOURCE_DIR}/format-1.txt")
tandem_test(format-released SOURCES released_test.c LIBRARIES tandem-analysis)
# It is about cost, and takes minutes under ThreadSanitizer, where fuzz-trace runs the same threads.
if(NOT TANDEM_SANITIZE MATCHES thread)
    tandem_test(format-hostile SOURCES hostile_test.c LIBRARIES test-unpacked)
    add_dependencies(test-format-hostile fuzz-trace)
endif()

# Millions of calls, which the sanitizers would only make slow.
if(NOT TANDEM_SANITIZE)
    tandem_test_program(repeat-program SOURCES repeat_program.c LIBRARIES tandem)
    tandem_test(format-repeats SOURCES repeat_test.c)
    add_dependencies(test-format-repeats repeat-program)
endif()
