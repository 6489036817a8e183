find_package(Vulkan 1.3 QUIET)
if(NOT Vulkan_FOUND OR NOT EXISTS ${Vulkan_INCLUDE_DIR}/vulkan/vk_layer.h)
    tandem_module(Vulkan FALSE "the Vulkan 1.3 headers and a loader (Debian: libvulkan-dev)")
    return()
endif()
tandem_module(Vulkan TRUE "")

tandem_library(tandem-vulkan NAME vulkan
    DESCRIPTION "Tandem's GPU zones for Vulkan"
    HEADERS vulkan.h
    PC_REQUIRES tandem
    SOURCES
        batch.c
        clock.c
        collect.c
        device.c
        layer/chain.c
        layer/commands.c
        layer/features.c
        layer/names.c
        layer/queues.c
        layer/recordings.c
        layer/sync.c
        poll.c
        recording.c
        replay.c
        slab.c
        submit.c
        zones.c
        $<TARGET_OBJECTS:tandem-table>)
target_link_libraries(tandem-vulkan PUBLIC tandem Vulkan::Headers PRIVATE Threads::Threads)
tandem_package_needs(Vulkan)

add_library(tandem-vulkan-layer MODULE layer/entry.c)
target_link_libraries(tandem-vulkan-layer PRIVATE tandem-vulkan)
install(TARGETS tandem-vulkan-layer DESTINATION ${CMAKE_INSTALL_LIBDIR})

# No loader looks here until `tandem record` names the folder.
set(manifests ${CMAKE_INSTALL_LIBDIR}/tandem/vulkan/implicit_layer.d)
configure_file(layer/tandem.json ${PROJECT_BINARY_DIR}/${manifests}/tandem.json COPYONLY)
install(FILES layer/tandem.json DESTINATION ${manifests})
