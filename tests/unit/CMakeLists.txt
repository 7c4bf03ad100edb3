find_library(CMOCKA cmocka REQUIRED)

# Each FOLDER/test_NAME.c is a program. What they share is in FOLDER/fixtures.
function(unit_tests folder)
    sluice_library(fixtures_${folder} FOLDERS ${folder}/fixtures USES ${ARGN} ${CMOCKA})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.c)
    foreach(source ${sources})
        cmake_path(GET source STEM stem)
        string(REPLACE test_ ${folder}_ name ${stem})
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE fixtures_${folder})
        add_test(NAME ${name} COMMAND ${name})
    endforeach()
endfunction()

unit_tests(schemas sluice_schemas)
unit_tests(broker sluice_bus fixtures_schemas)
unit_tests(core sluice_core)
unit_tests(store sluice_store)
unit_tests(server sluice_server fixtures_schemas)
unit_tests(nodes sluice_supervisor sluice_node)
unit_tests(cli sluice_cli)

target_link_libraries(core_accounts PRIVATE sluice_cli) # for the edits of sacctmgr
target_link_libraries(server_mailer PRIVATE fixtures_store)
target_compile_definitions(schemas_generator PRIVATE GENERATOR="$<TARGET_FILE:sluice-schema>")

# For the end-to-end tests, in place of the library that comes with NVIDIA's driver.
add_library(nvidia-ml SHARED nvml/stand_in.c)
set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY nvml)
target_compile_options(nvidia-ml PRIVATE -Wno-missing-prototypes)

# Likewise in place of LDAP. Every program that looks up a user loads it, sanitized or not.
add_library(nss_directory MODULE nss/stand_in.c)
set_target_properties(nss_directory PROPERTIES SUFFIX .so.2 LIBRARY_OUTPUT_DIRECTORY nss)
target_compile_options(nss_directory PRIVATE -fno-sanitize=all)
target_link_libraries(nss_directory PRIVATE -fno-sanitize=all)

# For tests/e2e/test_mpi.py. It stands for a user's program, so the sanitizers leave it alone.
add_executable(pmix_client ../e2e/mpi/pmix_client.c)
target_link_libraries(pmix_client PRIVATE PkgConfig::PMIX -fno-sanitize=all)
target_compile_options(pmix_client PRIVATE -fno-sanitize=all)

# The end-to-end tests find these in an install as they do in a build folder.
install(TARGETS nvidia-ml DESTINATION tests/unit/nvml COMPONENT tests EXCLUDE_FROM_ALL)
install(TARGETS nss_directory DESTINATION tests/unit/nss COMPONENT tests EXCLUDE_FROM_ALL)
install(TARGETS pmix_client DESTINATION tests/unit COMPONENT tests EXCLUDE_FROM_ALL)

# tests/e2e/test_plugins.py builds these against the installed header. Here the compiler's warnings
# and clang-tidy see them.
file(GLOB plugin_sources CONFIGURE_DEPENDS ../e2e/plugins/*.c ${PROJECT_SOURCE_DIR}/deploy/examples/plugins/*.c)
add_library(sample_plugins OBJECT ${plugin_sources})
target_include_directories(sample_plugins PRIVATE ${PROJECT_BINARY_DIR}/include)
target_compile_options(sample_plugins PRIVATE -Wno-missing-field-initializers)
