cmake_minimum_required(VERSION 3.22)
project(Consumer C)

if(TANDEM_SOURCE)
    add_subdirectory(${TANDEM_SOURCE} tandem EXCLUDE_FROM_ALL)
else()
    find_package(Tandem REQUIRED)
endif()

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE Tandem::tandem)
