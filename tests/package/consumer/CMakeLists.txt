cmake_minimum_required(VERSION 3.22) # an installed Tandem serves projects this old
project(Consumer C)
if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
endif()

if(TANDEM_URL)
    include(FetchContent)
    FetchContent_Declare(Tandem GIT_REPOSITORY ${TANDEM_URL} GIT_TAG main)
    FetchContent_MakeAvailable(Tandem)
elseif(TANDEM_SOURCE)
    add_subdirectory(${TANDEM_SOURCE} tandem EXCLUDE_FROM_ALL)
else()
    find_package(Tandem REQUIRED)
endif()

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE Tandem::tandem)
target_compile_options(consumer PRIVATE -g)

# These are built when they are asked for.
find_package(OpenCL QUIET)
if(OpenCL_FOUND AND TARGET Tandem::opencl)
    add_executable(consumer-opencl EXCLUDE_FROM_ALL opencl.c)
    target_link_libraries(consumer-opencl PRIVATE Tandem::opencl)
endif()
if(CMAKE_Fortran_COMPILER_LOADED)
    add_executable(consumer-fortran EXCLUDE_FROM_ALL main.f90)
    target_link_libraries(consumer-fortran PRIVATE Tandem::fortran)
endif()

if(TARGET Tandem::command)
    file(GENERATE OUTPUT command CONTENT $<TARGET_FILE:Tandem::command>)
endif()
