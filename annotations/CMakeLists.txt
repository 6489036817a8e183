add_subdirectory(tracy)
add_subdirectory(fortran)
add_subdirectory(common)
