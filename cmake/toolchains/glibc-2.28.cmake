# Builds with conda-forge's compilers, sysroot and libraries in TANDEM_PORTABLE_KIT, a folder that
# scripts/package fills.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TANDEM_PORTABLE_KIT)

set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_C_COMPILER ${TANDEM_PORTABLE_KIT}/bin/${triple}-gcc)
set(CMAKE_Fortran_COMPILER ${TANDEM_PORTABLE_KIT}/bin/${triple}-gfortran)
set(CMAKE_PREFIX_PATH ${TANDEM_PORTABLE_KIT})
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries")
set(CMAKE_C_FLAGS_INIT "-isystem \"${TANDEM_PORTABLE_KIT}/include\"")

set(ENV{PKG_CONFIG_LIBDIR} ${TANDEM_PORTABLE_KIT}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
set(PKG_CONFIG_ARGN --define-prefix CACHE STRING "Arguments of pkg-config")

# Nothing that is linked statically is exported, so no program can bind to it or stand in for it.
foreach(kind EXE SHARED MODULE)
    string(JOIN " " CMAKE_${kind}_LINKER_FLAGS_INIT -Wl,--exclude-libs,ALL,--as-needed,-z,defs
           -static-libgcc
           "\"-L${TANDEM_PORTABLE_KIT}/lib\"" "\"-Wl,-rpath-link,${TANDEM_PORTABLE_KIT}/lib\"")
endforeach()
