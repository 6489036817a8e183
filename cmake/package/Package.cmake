# CPack's settings: a .deb of an ordinary build, and a tarball of a portable one.

set(CPACK_PACKAGE_NAME tandem)
set(CPACK_PACKAGE_CONTACT "The Tandem authors <tandem@example.org>" CACHE STRING
    "The maintainer that the .deb names")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_SOURCE_GENERATOR "")
if(TANDEM_PORTABLE_KIT)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME tandem-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
else()
    set(CPACK_GENERATOR DEB)
endif()

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
string(CONCAT CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Tandem profiles programs through zone macros, through Tracy, NVTX and ITT\n"
    "annotations, or by intercepting their CUDA, OpenCL, Vulkan and MPI calls.\n\n"
    "This package holds the command with its viewer, the libraries, and their\nheaders.")
set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8) # loaded at the first call stack
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gfortran, libvulkan-dev, ocl-icd-opencl-dev")
set(CPACK_DEBIAN_PACKAGE_CONFLICTS tandem-mass) # it has a /usr/bin/tandem too
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_TANDEM_DATADIR ${CMAKE_INSTALL_DATADIR})
set(CPACK_TANDEM_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/Prepare.cmake)
include(CPack)
