# Brings the staged tree into line with Debian's policy, before CPack makes a .deb of it.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
    return()
endif()
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(data ${prefix}/${CPACK_TANDEM_DATADIR})
set(libraries ${prefix}/${CPACK_TANDEM_LIBDIR})

# Only a program that already has an OpenCL loader or gfortran's runtime loads what needs them.
# CPack's own call of dpkg-shlibdeps cannot leave a package out.
file(GLOB binaries ${prefix}/bin/* ${libraries}/*.so ${libraries}/tandem/tandem-probe)
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
execute_process(
    COMMAND dpkg-shlibdeps -O --warnings=0 --ignore-missing-info -l${libraries} -xocl-icd-libopencl1
            -xlibopencl1 -xlibgfortran5 -xtandem ${binaries}
    WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY}
    OUTPUT_VARIABLE needed OUTPUT_STRIP_TRAILING_WHITESPACE
    ERROR_VARIABLE complaints RESULT_VARIABLE failed)
if(failed)
    message(FATAL_ERROR "dpkg-shlibdeps failed (${failed}): ${complaints}")
endif()
string(REPLACE "shlibs:Depends=" "${CPACK_DEBIAN_PACKAGE_DEPENDS}, " CPACK_DEBIAN_PACKAGE_DEPENDS
       "${needed}")

# For packages that are built against this one. CPack's own list warns about every collector.
file(GLOB shlibs RELATIVE ${libraries} ${libraries}/*.so.1)
list(TRANSFORM shlibs REPLACE "\\.so\\.1$" " 1 tandem (>= ${CPACK_PACKAGE_VERSION})\n")
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/shlibs ${shlibs})
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CPACK_TOPLEVEL_DIRECTORY}/shlibs
    ${CPACK_TOPLEVEL_DIRECTORY}/triggers)
# CPack's own strict permissions would make the triggers executable.
file(CHMOD ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA}
     PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)

# The loader searches here anyway, and an rpath would change where a program finds other libraries.
file(GLOB descriptions ${libraries}/pkgconfig/*.pc)
foreach(description IN LISTS descriptions)
    file(READ ${description} text)
    string(REPLACE " -Wl,-rpath,\${libdir}" "" text "${text}")
    file(WRITE ${description} "${text}")
endforeach()

set(documents ${data}/doc/tandem)
file(RENAME ${documents}/LICENSE ${documents}/copyright)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${documents}/changelog "tandem (${CPACK_PACKAGE_VERSION}) stable; urgency=medium\n\n"
     "  * See CHANGELOG.md.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
file(GLOB_RECURSE pages ${data}/man/*)
execute_process(COMMAND gzip -9n ${documents}/changelog ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(MAKE_DIRECTORY ${data}/lintian/overrides)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${data}/lintian/overrides/tandem
               COPYONLY NO_SOURCE_PERMISSIONS)
