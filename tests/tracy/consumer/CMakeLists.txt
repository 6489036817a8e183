cmake_minimum_required(VERSION 3.22)
project(Consumer C)

find_package(Tandem REQUIRED)
add_executable(consumer ../c_program.c)
target_link_libraries(consumer PRIVATE Tandem::tracy)
