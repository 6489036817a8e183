# Compiler settings for Tandem's own targets, and the list of optional modules.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    add_compile_options(-O3) # inside a project that chose nothing
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree is laid out as the installed one is, so the command finds its libraries in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_INSTALL_RPATH "$ORIGIN")
# Otherwise CMake leaves an empty entry in the path, which means the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Some linkers default to the older kind of path, which overrides the user's LD_LIBRARY_PATH.
add_link_options(LINKER:--enable-new-dtags)
add_link_options(LINKER:--build-id)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_definitions(_GNU_SOURCE)

function(tandem_compile_options)
    foreach(option IN LISTS ARGN)
        add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:${option}>)
    endforeach()
endfunction()

tandem_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -g1)
if(TANDEM_WERROR)
    tandem_compile_options(-Werror)
endif()
if(TANDEM_SANITIZE)
    tandem_compile_options(-fsanitize=${TANDEM_SANITIZE} -fno-sanitize-recover=all
                           -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TANDEM_SANITIZE})
endif()

# tandem_use_tracys_headers(TARGET): <tracy/...> means the real Tracy's, and not include/tracy.
function(tandem_use_tracys_headers target)
    get_target_property(folders Tracy::TracyClient INTERFACE_INCLUDE_DIRECTORIES)
    target_include_directories(${target} SYSTEM BEFORE PRIVATE ${folders}
                               ${PROJECT_SOURCE_DIR}/include)
endfunction()

# tandem_module(NAME FOUND NEEDS): records whether an optional module is built, and what it needs.
function(tandem_module name found needs)
    if(found)
        set_property(GLOBAL APPEND PROPERTY TANDEM_MODULES "${name}: built")
    elseif(TANDEM_ALL_MODULES)
        message(SEND_ERROR "Tandem's ${name} module needs ${needs}")
    else()
        set_property(GLOBAL APPEND PROPERTY TANDEM_MODULES "${name}: not built, needs ${needs}")
    endif()
endfunction()

function(tandem_print_modules)
    get_property(modules GLOBAL PROPERTY TANDEM_MODULES)
    foreach(module IN LISTS modules)
        message(STATUS "Tandem ${module}")
    endforeach()
endfunction()
