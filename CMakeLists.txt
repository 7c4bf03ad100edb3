cmake_minimum_required(VERSION 3.25)
project(Sluice VERSION 0.1.0 LANGUAGES C)

option(SLUICE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SLUICE_FUZZ "Build the fuzzers, which need clang" OFF)
option(SLUICE_STATIC_COMMANDS "Link sbatch, srun, squeue and sinfo statically too, if that works" ON)
option(SLUICE_TESTS "Build the unit tests, which need cmocka" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Assertions catch our own bugs, and stay on in production.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sluice)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(
    -Werror -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -Wno-unused-parameter -Wno-format-nonliteral
    $<$<C_COMPILER_ID:Clang>:-Wno-missing-field-initializers> # it objects to nested { 0 }
    $<$<C_COMPILER_ID:Clang>:-Wno-string-concatenation> # and to a long text in a table
    -fno-strict-aliasing # libev's watcher macros need this
    -fstack-protector-strong -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now)
if(SLUICE_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(SLUICE_FUZZ)
    # Clang, unlike GCC, objects to the NULL + 0 that ends an empty list.
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()

find_package(Threads REQUIRED)
find_library(ZMQ zmq REQUIRED)
find_library(SQLITE sqlite3 REQUIRED)
find_library(HWLOC hwloc REQUIRED)
# Commands and supervisors start thousands of times a minute, and each shared library that they load
# costs about 0.1 ms; these are small, so they are linked in where an archive is installed.
find_library(EV NAMES libev.a ev REQUIRED)
find_library(SODIUM NAMES libsodium.a sodium REQUIRED)
find_library(JANSSON NAMES libjansson.a jansson REQUIRED)
find_library(LZ4 NAMES liblz4.a lz4 REQUIRED)
find_library(ZLIB NAMES libz.a z REQUIRED)

# sluice_library(NAME FOLDERS ... [USES ...]): the C files of some subsystems, without their main.c.
function(sluice_library name)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "" "FOLDERS;USES")
    list(TRANSFORM the_FOLDERS APPEND /*.c)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${the_FOLDERS})
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    if(NOT sources)
        add_library(${name} INTERFACE)
        target_link_libraries(${name} INTERFACE ${the_USES})
        return()
    endif()
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${the_USES})
endfunction()

# sluice_program(NAME FOLDER MAIN LIBRARY...): built in, and installed to, the same relative folder.
function(sluice_program name folder main)
    add_executable(${name} ${main})
    target_link_libraries(${name} PRIVATE ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    install(TARGETS ${name} DESTINATION ${folder})
    set_property(GLOBAL APPEND PROPERTY sluice_programs ${name})
endfunction()

add_subdirectory(schemas)
add_subdirectory(broker)
add_subdirectory(controller)
add_subdirectory(nodes)
add_subdirectory(cli)
add_subdirectory(deploy)
if(SLUICE_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/faults)
    add_subdirectory(tests/bench)
endif()
if(SLUICE_FUZZ OR SLUICE_TESTS)
    add_subdirectory(tests/fuzz)
endif()
