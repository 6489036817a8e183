# Tracy has one target for all its headers. So this one brings the GPU engines too, and the linker
# keeps those that the program uses.
set(engines "")
foreach(api cuda opencl)
    if(TARGET Tandem::${api})
        list(APPEND engines ${api})
    endif()
endforeach()
list(TRANSFORM engines PREPEND ",-ltandem-" OUTPUT_VARIABLE engine_flags)
list(JOIN engine_flags "" engine_flags)

tandem_library(tandem-tracy NAME tracy
    DESCRIPTION "Tracy's C and C++ interfaces on Tandem"
    PC_REQUIRES tandem
    PC_CFLAGS -DTRACY_ENABLE "-I\${includedir}/tracy" "-I\${includedir}/tracy/parts"
    PC_LIBS -Wl,--push-state,--as-needed${engine_flags},--pop-state
    SOURCES
        events.c
        formatted.c
        gpu.c
        location.c
        locks.c
        process.c
        zone.c
        ${PROJECT_SOURCE_DIR}/trace/format/checksum.c
        $<TARGET_OBJECTS:tandem-table>)
target_include_directories(tandem-tracy SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(tandem-tracy PUBLIC tandem PRIVATE Threads::Threads)
if(TARGET Tandem::vulkan)
    find_package(Vulkan REQUIRED QUIET)
    target_sources(tandem-tracy PRIVATE vulkan.c)
    target_include_directories(tandem-tracy PRIVATE ${Vulkan_INCLUDE_DIRS})
endif()
target_compile_options(tandem-tracy PRIVATE -fno-semantic-interposition -fno-plt)
target_compile_definitions(tandem-tracy INTERFACE TRACY_ENABLE)

target_link_libraries(tandem-tracy INTERFACE -Wl,--push-state,--as-needed)
foreach(api IN LISTS engines)
    target_link_libraries(tandem-tracy INTERFACE $<TARGET_FILE:Tandem::${api}>)
    add_dependencies(tandem-tracy tandem-${api})
endforeach()
target_link_libraries(tandem-tracy INTERFACE -Wl,--pop-state)

# For Tracy's other include paths: "TracyC.h", and "common/TracySystem.hpp".
foreach(folder tracy tracy/parts)
    target_include_directories(tandem-tracy INTERFACE
                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/${folder}>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${folder}>)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tracy DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
