target_sources(tandem PRIVATE collector.c context.c query.c $<TARGET_OBJECTS:tandem-table>)

# Each back end decides whether it can be built.
add_subdirectory(opencl)
add_subdirectory(vulkan)
add_subdirectory(cuda)
