tandem_test(format-hostile SOURCES hostile_test.c LIBRARIES tandem-analysis PkgConfig::LZ4)
target_compile_definitions(test-format-hostile PRIVATE
                           FORMAT_1_TRACE="${CMAKE_CURRENT_SOURCE_DIR}/format-1.tandem")
