tandem_test_program(wire-program SOURCES program.c LIBRARIES tandem)

add_library(test-served STATIC served.c)
target_link_libraries(test-served PUBLIC test-support)

tandem_test(wire SOURCES wire_test.c decoder.c
            LIBRARIES test-served test-synthetic tandem-table PkgConfig::LZ4)
tandem_test(wire-tracy-tools SOURCES tools_test.c LIBRARIES test-served)
