# cmake -DFOLDER=DIR -DOUTPUT=FILE -P Embed.cmake: writes the table that assets.h declares.

set(type.css "text/css; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

file(GLOB names RELATIVE "${FOLDER}" "${FOLDER}/*")
foreach(name IN LISTS names)
    cmake_path(GET name EXTENSION LAST_ONLY extension)
    if(NOT DEFINED type${extension})
        continue()
    endif()
    string(MAKE_C_IDENTIFIER "file_${name}" symbol)
    string(APPEND arrays "static const uint8_t ${symbol}[] = {\n#embed \"${FOLDER}/${name}\"\n};\n")
    string(APPEND rows "    {\"${name}\", \"${type${extension}}\", {${symbol}, sizeof ${symbol}}},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"tool/viewer/assets.h\"\n\n${arrays}\n"
     "const struct asset assets[] = {\n${rows}    {0}};\n")
