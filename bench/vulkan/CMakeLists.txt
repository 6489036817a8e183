if(NOT TARGET vulkan-setup)
    return()
endif()

tandem_bench_program(vulkan-tandem SOURCES workload.c zones_tandem.c
                     LIBRARIES vulkan-setup Tandem::vulkan)
if(Tracy_FOUND)
    tandem_bench_program(vulkan-tracy SOURCES workload.c zones_tracy.cpp
                         LIBRARIES vulkan-setup Tandem::tandem Tracy::TracyClient)
    set_source_files_properties(zones_tracy.cpp PROPERTIES COMPILE_OPTIONS -w)
endif()
tandem_bench_program(bench-vulkan SOURCES vulkan.c LIBRARIES bench-harness m)
