# Each NAME.c but fuzz.c is a libFuzzer program; NAME.seeds, if there is one, has its first inputs.
if(NOT SLUICE_FUZZ)
    # Compiled but not linked, so that every build keeps them in step and clang-tidy can read them.
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(fuzzers OBJECT ${sources})
    target_link_libraries(fuzzers PRIVATE sluice_schemas)
    return()
endif()

find_library(CMOCKA cmocka REQUIRED)
sluice_library(fuzz_simulator FOLDERS ../unit/core/fixtures USES sluice_core ${CMOCKA})
add_library(fuzz_entry OBJECT fuzz.c)
target_link_libraries(fuzz_entry PUBLIC sluice_schemas)

add_custom_target(fuzzers)
function(fuzzer name)
    add_executable(fuzz_${name} ${name}.c)
    add_dependencies(fuzzers fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_entry ${ARGN} -fsanitize=fuzzer)
endfunction()

fuzzer(decoder sluice_local)
fuzzer(directives sluice_cli -Wl,--wrap=exit)
fuzzer(formats sluice_cli)
fuzzer(hostlists sluice_schemas)
fuzzer(pmi sluice_supervisor)
fuzzer(requests fuzz_simulator)
fuzzer(settings sluice_schemas)
fuzzer(values sluice_schemas)
