# The half without libzmq, for commands and supervisors too.
sluice_library(sluice_local FOLDERS runtime local keys plugins USES sluice_schemas ${EV} ${SODIUM} m)
set_source_files_properties(runtime/install.c PROPERTIES
    COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

sluice_library(sluice_bus FOLDERS bus door tree USES sluice_local ${ZMQ} ${CMAKE_DL_LIBS})
# libzmq loads the shared libsodium anyway, and bus/guarded_blocks.c needs that to be the only one.
find_library(SHARED_SODIUM libsodium.so REQUIRED)
target_link_options(sluice_bus INTERFACE -Wl,--push-state,--no-as-needed,${SHARED_SODIUM},--pop-state)
target_sources(sluice_bus PRIVATE broker.c)

sluice_program(sluice-broker sbin main.c sluice_bus)
sluice_program(sluice-site libexec/sluice site/main.c sluice_local)
sluice_program(sluice-envoy libexec/sluice envoy/main.c sluice_bus)
target_sources(sluice-envoy PRIVATE envoy/carry.c)
sluice_program(sluice-plugins libexec/sluice plugins/main.c sluice_local)

find_library(MUNGE munge REQUIRED)
add_library(sluice_auth_munge MODULE munge/munge.c)
target_link_libraries(sluice_auth_munge PRIVATE ${MUNGE})
set_target_properties(sluice_auth_munge PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sluice)
install(TARGETS sluice_auth_munge DESTINATION lib/sluice)
