add_subdirectory(tracy)
add_subdirectory(fortran)
add_subdirectory(common)
add_subdirectory(mpi)
