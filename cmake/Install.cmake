# The libraries that users link to, and the CMake and pkg-config files that find them.

include(CMakePackageConfigHelpers)

# tandem_library(TARGET NAME name DESCRIPTION text HEADERS... SOURCES... [PC_REQUIRES...]
#                [PC_CFLAGS...] [PC_LIBS...])
# A shared library that is never unloaded, known to users as Tandem::name.
function(tandem_library target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;DESCRIPTION"
                          "HEADERS;SOURCES;PC_REQUIRES;PC_CFLAGS;PC_LIBS")
    add_library(${target} SHARED ${arg_SOURCES})
    add_library(Tandem::${arg_NAME} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${arg_NAME}
                          VERSION ${PROJECT_VERSION} SOVERSION 1)
    target_include_directories(${target} INTERFACE
                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    # Bound at load, so that no first call runs the dynamic linker inside a signal handler.
    target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,now)
    install(TARGETS ${target} EXPORT Tandem)
    list(TRANSFORM arg_HEADERS PREPEND ${PROJECT_SOURCE_DIR}/include/tandem/)
    install(FILES ${arg_HEADERS} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tandem)

    file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
         ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    list(JOIN arg_PC_REQUIRES " " pc_requires)
    list(JOIN arg_PC_CFLAGS " " pc_cflags)
    list(JOIN arg_PC_LIBS " " pc_libs)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${target}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${target}.pc
            DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# tandem_package_needs(PACKAGE): find_package(Tandem) also looks for PACKAGE, which a module's
# public link interface names.
function(tandem_package_needs package)
    set_property(GLOBAL APPEND PROPERTY TANDEM_PACKAGE_NEEDS ${package})
endfunction()

function(tandem_install_package)
    set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tandem)
    get_property(needs GLOBAL PROPERTY TANDEM_PACKAGE_NEEDS)
    configure_file(cmake/TandemConfig.cmake.in TandemConfig.cmake @ONLY)
    file(RELATIVE_PATH config_to_data ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/Tandem
         ${CMAKE_INSTALL_FULL_DATADIR})
    configure_file(cmake/TandemFortran.cmake.in TandemFortran.cmake @ONLY)
    write_basic_package_version_file(TandemConfigVersion.cmake COMPATIBILITY SameMajorVersion)
    install(EXPORT Tandem NAMESPACE Tandem:: FILE TandemTargets.cmake DESTINATION ${folder})
    install(FILES ${PROJECT_BINARY_DIR}/TandemConfig.cmake ${PROJECT_BINARY_DIR}/TandemFortran.cmake
                  ${PROJECT_BINARY_DIR}/TandemConfigVersion.cmake DESTINATION ${folder})
    install(FILES LICENSE CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tandem)
endfunction()
