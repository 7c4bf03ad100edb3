# cmake -DFOLDER=... -DOUTPUT=... -P embed.cmake: writes the table that files.h declares.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(rows "")
foreach(name ${names})
    file(READ ${FOLDER}/${name} digits HEX)
    file(SIZE ${FOLDER}/${name} size)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    string(APPEND rows "    { \"${name}\", (const unsigned char[]){ ${bytes} }, ${size} },\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cli/monitor/web/files.h\"\n\n"
                     "const struct page_file page_files[] = {\n${rows}    { 0 },\n};\n")
