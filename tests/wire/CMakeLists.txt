tandem_test_program(wire-program SOURCES program.c LIBRARIES tandem)

add_library(test-served STATIC served.c)
target_link_libraries(test-served PUBLIC test-support)

tandem_test(wire SOURCES wire_test.c capture.c decoder.c
            LIBRARIES test-served test-synthetic tandem-table tandem-tracy-server PkgConfig::LZ4)
tandem_test(wire-tracy-tools SOURCES tools_test.c LIBRARIES test-served)
