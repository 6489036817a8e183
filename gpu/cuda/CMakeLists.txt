find_package(CUDAToolkit 12.0 QUIET)
set(found FALSE)
if(TARGET CUDA::cupti)
    set(found TRUE)
endif()
tandem_module(CUDA ${found} "the CUDA toolkit 12 or later, with CUPTI")
if(NOT found)
    return()
endif()

# The toolkit's headers alone: the driver and CUPTI are loaded at run time.
add_library(tandem-cuda-headers INTERFACE)
target_include_directories(tandem-cuda-headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                           $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(tandem-cuda-libraries OBJECT libraries.c)
target_link_libraries(tandem-cuda-libraries PUBLIC tandem-cuda-headers ${CMAKE_DL_LIBS})
set(TANDEM_CUPTI_FOLDER "$<TARGET_FILE_DIR:CUDA::cupti>" CACHE STRING
    "The last place where a recorded program looks for CUPTI")
target_compile_definitions(tandem-cuda-libraries PRIVATE
                           BUILD_CUPTI_FOLDER="${TANDEM_CUPTI_FOLDER}")

tandem_library(tandem-cuda NAME cuda
    DESCRIPTION "Tandem's GPU zones for CUDA"
    HEADERS cuda.h
    PC_REQUIRES tandem
    SOURCES
        buffers.c
        call_list.c
        calls.c
        clock.c
        engine.c
        launches.c
        macros.c
        records.c
        streams.c
        timer.c
        tracing.c
        zone.c
        $<TARGET_OBJECTS:tandem-cuda-libraries>
        $<TARGET_OBJECTS:tandem-table>)
# A record passes through five of these files.
get_target_property(inline_across_files tandem INTERPROCEDURAL_OPTIMIZATION_RELEASE)
if(inline_across_files)
    set_target_properties(tandem-cuda PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()
# libstdc++ is for its demangler.
target_link_libraries(tandem-cuda PUBLIC tandem PRIVATE $<BUILD_INTERFACE:tandem-cuda-headers>
                      Threads::Threads ${CMAKE_DL_LIBS} stdc++)
