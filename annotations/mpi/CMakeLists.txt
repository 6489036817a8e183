# `tandem record --mpi` preloads the first, which loads the second. They use no MPI header or
# library, and so serve them all.
add_library(tandem-mpi MODULE calls.c next.c)
add_library(tandem-mpi-recorder MODULE clocks.c next.c recorder.c
            ${PROJECT_SOURCE_DIR}/trace/format/host.c)
target_link_libraries(tandem-mpi-recorder PRIVATE tandem)
add_dependencies(tandem-mpi tandem-mpi-recorder)

foreach(module tandem-mpi tandem-mpi-recorder)
    target_link_libraries(${module} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(${module} PRIVATE LINKER:-z,nodelete LINKER:-z,now)
    install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endforeach()
