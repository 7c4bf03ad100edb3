file(GLOB generator_sources CONFIGURE_DEPENDS generator/*.c)
add_executable(sluice-schema ${generator_sources})

file(GLOB schema_files CONFIGURE_DEPENDS *.schema)
set(generated ${PROJECT_BINARY_DIR}/generated/schemas)
file(MAKE_DIRECTORY ${generated})
set(outputs messages.h messages.c protocol.md messages.py)
list(TRANSFORM outputs PREPEND ${generated}/)
add_custom_command(
    OUTPUT ${outputs}
    # The generator keeps all that it reads until it exits.
    COMMAND ${CMAKE_COMMAND} -E env ASAN_OPTIONS=detect_leaks=0 $<TARGET_FILE:sluice-schema>
            ${outputs} ${schema_files}
    DEPENDS sluice-schema ${schema_files}
    COMMENT "Generating messages from the schemas")

sluice_library(sluice_schemas FOLDERS base wire values accounts settings)
target_sources(sluice_schemas PRIVATE ${generated}/messages.c)

configure_file(public/plugin.h ${PROJECT_BINARY_DIR}/include/sluice/plugin.h COPYONLY)
install(FILES public/plugin.h DESTINATION include/sluice)

add_custom_target(reference
    COMMAND ${CMAKE_COMMAND} -E copy ${generated}/protocol.md ${PROJECT_SOURCE_DIR}/docs/protocol.md
    COMMAND ${CMAKE_COMMAND} -E copy ${generated}/messages.py ${PROJECT_SOURCE_DIR}/python/sluice
    DEPENDS sluice_schemas)
