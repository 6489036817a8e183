# The components of TracyColors are the C++ header's colours.
set(colors_header ${PROJECT_SOURCE_DIR}/include/tracy/parts/common/TracyColor.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${colors_header})
file(READ ${colors_header} colors)
string(REGEX MATCHALL "[A-Za-z0-9]+ = 0x[0-9a-f]+" colors "${colors}")
list(TRANSFORM colors REPLACE "(.+) = 0x(.+)" "integer(c_int32_t) :: \\1 = int(z'\\2', c_int32_t)")
list(JOIN colors "\n" colors)
file(CONFIGURE OUTPUT tracy_colors.inc CONTENT "@colors@\n")

# A module file suits one compiler, so the source is installed for the others. Their C half is in
# libtandem-tracy, which every compiler can link.
set(sources advisor_annotate.f90 tracy.f90 tracy_bindings.f90)
install(FILES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/tracy_colors.inc
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tandem/fortran)
target_sources(tandem-tracy PRIVATE support.c)

if(NOT CMAKE_Fortran_COMPILER)
    tandem_module(Fortran FALSE "a Fortran 2018 compiler (Debian: gfortran)")
    return()
endif()
tandem_module(Fortran TRUE "")

tandem_library(tandem-fortran NAME fortran
    DESCRIPTION "Tandem's Fortran modules"
    PC_REQUIRES tandem-tracy
    PC_CFLAGS "-I\${includedir}/tandem/fortran"
    SOURCES ${sources})
# Once installed, Tandem::fortran is this or the source: see cmake/TandemFortran.cmake.in.
set_target_properties(tandem-fortran PROPERTIES EXPORT_NAME fortran-prebuilt)
target_link_libraries(tandem-fortran PUBLIC tandem-tracy)
target_compile_options(tandem-fortran PRIVATE
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2008;-Wall;-frecursive;-fno-semantic-interposition;-fno-plt>")
# It passes variables of any type and rank, and finds the collector at run time.
set_source_files_properties(advisor_annotate.f90 PROPERTIES
                            COMPILE_OPTIONS $<$<Fortran_COMPILER_ID:GNU>:-std=f2018>)
target_link_libraries(tandem-fortran PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
file(MAKE_DIRECTORY ${modules})
set_target_properties(tandem-fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(tandem-fortran
    PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
    INTERFACE $<BUILD_INTERFACE:${modules}>
              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tandem/fortran>)
install(DIRECTORY ${modules}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tandem/fortran)
