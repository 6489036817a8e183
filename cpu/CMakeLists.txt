# gpu/ adds its core to this library.
tandem_library(tandem NAME tandem
    DESCRIPTION "Tandem's recorder: CPU zones, and GPU zones for any accelerator"
    HEADERS base.h edge.h events.h gpu.h tandem.h
    SOURCES
        annotate.c
        appeal.c
        background.c
        callstack.c
        capture.c
        drain.c
        event.c
        fiber.c
        heap.c
        imports.c
        intercept.c
        names.c
        notes.c
        os_linux.c
        output.c
        pass.c
        pool.c
        say.c
        session.c
        sink.c
        stream.c
        thread.c
        zone.c)
target_link_libraries(tandem PRIVATE tandem-format Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tandem PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libtandem.map)
# Lets the library inline its own exported functions.
target_compile_options(tandem PRIVATE -fno-semantic-interposition)
# An event passes through several files, and the calls between them cost as much as the work.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
if(can_inline_across_files AND NOT TANDEM_SANITIZE)
    set_target_properties(tandem PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
    # With GCC's own allowance, code added anywhere pushes the writing of an event out of line.
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
        set(allowance --param=inline-unit-growth=200)
        # clang-tidy reads these options too.
        target_compile_options(tandem PRIVATE ${allowance} -Wno-unused-command-line-argument)
        target_link_options(tandem PRIVATE ${allowance})
    endif()
endif()
