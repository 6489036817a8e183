tandem_test_program(api-program SOURCES api_program.c LIBRARIES tandem)
tandem_test_program(cpp-program SOURCES cpp_program.cpp LIBRARIES tandem)
tandem_test_program(events-program SOURCES events_program.c LIBRARIES tandem)
target_compile_options(events-program PRIVATE -g2)

# The same programs with Tandem compiled away, and nothing linked.
tandem_test_program(api-disabled SOURCES api_program.c)
tandem_test_program(cpp-disabled SOURCES cpp_program.cpp)
tandem_test_program(events-disabled SOURCES events_program.c)
foreach(program api-disabled cpp-disabled events-disabled)
    target_compile_definitions(${program} PRIVATE TANDEM_DISABLE)
endforeach()
# The public headers are plain C11 and C++11, but for attributes and assembly.
foreach(program api-program api-disabled cpp-program cpp-disabled)
    target_compile_options(${program} PRIVATE -Wpedantic)
    set_target_properties(${program} PROPERTIES C_STANDARD 11 CXX_STANDARD 11)
endforeach()

foreach(plugin plugin-a plugin-b)
    add_library(${plugin} MODULE plugin.c)
    target_compile_definitions(${plugin} PRIVATE PLUGIN_NAME="${plugin}")
    target_link_libraries(${plugin} PRIVATE tandem)
endforeach()
tandem_test_program(lifetime-program SOURCES lifetime_program.c LIBRARIES tandem ${CMAKE_DL_LIBS})
target_compile_definitions(lifetime-program PRIVATE TEST_PLUGIN_A="$<TARGET_FILE:plugin-a>"
                           TEST_PLUGIN_B="$<TARGET_FILE:plugin-b>")

tandem_test(recorder-api SOURCES api_test.c)
tandem_test(recorder-crash SOURCES crash_test.c)
tandem_test(recorder-events SOURCES events_test.c LIBRARIES tandem-analysis)
target_compile_definitions(test-recorder-events PRIVATE
    EVENTS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/events_program.c"
    LIBRARY_FOLDER="$<TARGET_FILE_DIR:tandem>")
tandem_test(recorder-lifetime SOURCES lifetime_test.c)
if(NOT TANDEM_SANITIZE)
    tandem_test_program(early-program SOURCES early_program.c LIBRARIES tandem)
    tandem_test_program(descriptor-program SOURCES descriptor_program.c LIBRARIES tandem)
endif()
