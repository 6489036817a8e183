# Installs the libraries that the command needs from the kit, and the licence of everything that the
# tarball takes from there. Portable.cmake sets the variables.
cmake_policy(VERSION 4.4)

set(libraries ${CMAKE_INSTALL_PREFIX}/${library_folder})
set(carried "")
set(unread ${command})
while(unread)
    list(POP_FRONT unread file)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers
                    COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "NEEDED +[^\n]+" names "${headers}")
    list(TRANSFORM names REPLACE "NEEDED +" "")
    foreach(name IN LISTS names)
        # What the kit's lib/ lacks is glibc's.
        if(EXISTS ${kit}/lib/${name} AND NOT lib/${name} IN_LIST carried)
            file(REAL_PATH ${kit}/lib/${name} library)
            file(INSTALL ${library} RENAME ${name} DESTINATION ${libraries})
            execute_process(COMMAND ${CMAKE_STRIP} $ENV{DESTDIR}${libraries}/${name}
                            COMMAND_ERROR_IS_FATAL ANY)
            list(APPEND carried lib/${name})
            list(APPEND unread ${library})
        endif()
    endforeach()
endwhile()

# With these, which are compiled in or renamed. GCC's runtime includes the demangler.
list(APPEND carried lib/libunwind.so.8 lib/liblz4.so.1 include/xxhash.h)
set(licences ${CMAKE_INSTALL_PREFIX}/${licence_folder})
file(INSTALL ${kit}/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION DESTINATION ${licences}/gcc)
string(CONCAT index "The tarball holds these builds from conda-forge, whose recipes name their sources.\n"
                    "Each one's licence is in the folder of its name. Parts of GCC's runtime are linked in.\n\n")
file(GLOB records ${kit}/conda-meta/*.json)
foreach(record IN LISTS records)
    file(READ ${record} package)
    string(JSON files GET "${package}" files)
    string(REGEX MATCHALL "(lib|include)/[^/\"]+" files "${files}")
    foreach(file IN LISTS carried)
        if(NOT file IN_LIST files)
            continue()
        endif()
        foreach(field name version build license extracted_package_dir)
            string(JSON ${field} GET "${package}" ${field})
        endforeach()
        string(APPEND index "${name} ${version} (${build}): ${license}\n")
        if(NOT license STREQUAL "blessing") # SQLite is in the public domain
            file(INSTALL ${extracted_package_dir}/info/licenses/ DESTINATION ${licences}/${name})
        endif()
        break()
    endforeach()
endforeach()
file(WRITE $ENV{DESTDIR}${licences}/README "${index}")
