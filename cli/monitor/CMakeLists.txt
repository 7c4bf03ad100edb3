# sluice web and sluice top. Their code is in sluice_cli, from which the other commands take none of it.
find_library(MICROHTTPD microhttpd REQUIRED)
find_library(CURSES ncursesw REQUIRED)
find_library(TERMINFO tinfo REQUIRED)

file(GLOB page CONFIGURE_DEPENDS web/page/*)
add_custom_command(
    OUTPUT page_files.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/web/page -DOUTPUT=page_files.c
            -P ${CMAKE_CURRENT_SOURCE_DIR}/web/embed.cmake
    DEPENDS web/embed.cmake ${page}
    COMMENT "Building in the dashboard's files")

sluice_program(sluice-web libexec/sluice "web/main.c;page_files.c" sluice_cli ${MICROHTTPD} Threads::Threads)
sluice_program(sluice-top libexec/sluice top/main.c sluice_cli ${CURSES} ${TERMINFO})
