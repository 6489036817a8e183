# Makes the installed tree need only glibc. See cmake/toolchains/glibc-2.28.cmake.

# The command's libraries lie in a folder that no recorded program searches. An RPATH, unlike a
# RUNPATH, comes before a cluster's LD_LIBRARY_PATH.
set(private_libraries ${CMAKE_INSTALL_LIBDIR}/tandem/command)
set_target_properties(tandem-command PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_libraries}")
target_link_options(tandem-command PRIVATE LINKER:--disable-new-dtags)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tandem)
file(CREATE_LINK ${TANDEM_PORTABLE_KIT}/lib ${PROJECT_BINARY_DIR}/${private_libraries} SYMBOLIC)

# The unwinder runs inside the program, which may have a libunwind of its own. So this one and all
# its symbols get other names.
set(unwinder_file libtandem-unwind.so)
set(unwinder_prefix tandem_)
set(unwinder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${unwinder_file})
set(original ${TANDEM_PORTABLE_KIT}/lib/libunwind.so.8)
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only --just-symbols ${original}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "([^\n]+)" "\\1 ${unwinder_prefix}\\1" symbols "${symbols}")
file(WRITE ${PROJECT_BINARY_DIR}/unwinder-symbols "${symbols}")
set(patchelf ${TANDEM_PORTABLE_KIT}/bin/patchelf)
execute_process(COMMAND ${patchelf} --set-soname ${unwinder_file} --output ${unwinder} ${original}
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${patchelf} --rename-dynamic-symbols ${PROJECT_BINARY_DIR}/unwinder-symbols
                        ${unwinder} COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${unwinder} DESTINATION ${CMAKE_INSTALL_LIBDIR})
target_compile_definitions(tandem PRIVATE UNWINDER_FILE="${unwinder_file}"
                           UNWINDER_PREFIX="${unwinder_prefix}")
# Loaded with the recorder: under a sanitizer, dlopen() would not search the recorder's folder.
target_link_libraries(tandem PRIVATE -Wl,--push-state,--no-as-needed ${unwinder} -Wl,--pop-state)

install(CODE "
    set(kit \"${TANDEM_PORTABLE_KIT}\")
    set(command \"$<TARGET_FILE:tandem-command>\")
    set(library_folder \"${private_libraries}\")
    set(licence_folder \"${CMAKE_INSTALL_DATADIR}/doc/tandem/third-party\")
    set(CMAKE_STRIP \"${CMAKE_STRIP}\")
    set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")")
install(SCRIPT cmake/package/Carry.cmake)
