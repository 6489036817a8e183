tandem_test_program(export-program SOURCES program.c LIBRARIES tandem)
tandem_test(export SOURCES export_test.c readers.c LIBRARIES test-synthetic PkgConfig::JANSSON)
target_compile_definitions(test-export PRIVATE EXPORT_MANUAL="${PROJECT_SOURCE_DIR}/docs/export.md")
add_dependencies(test-export export-program)
