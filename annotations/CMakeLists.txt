add_subdirectory(tracy)
add_subdirectory(fortran)
