# `tandem record --mpi` preloads it. It uses no MPI header or library, and so serves them all.
add_library(tandem-mpi MODULE calls.c clocks.c next.c ${PROJECT_SOURCE_DIR}/trace/format/host.c)
target_link_libraries(tandem-mpi PRIVATE tandem ${CMAKE_DL_LIBS})
target_link_options(tandem-mpi PRIVATE LINKER:-z,nodelete LINKER:-z,now)
install(TARGETS tandem-mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
