# The half without libzmq, for commands and supervisors too.
sluice_library(sluice_local FOLDERS runtime local keys USES sluice_schemas ${EV} ${SODIUM} m)
set_source_files_properties(runtime/install.c PROPERTIES
    COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

sluice_library(sluice_bus FOLDERS bus door tree USES sluice_local ${ZMQ})
target_sources(sluice_bus PRIVATE broker.c)

sluice_program(sluice-broker sbin main.c sluice_bus)
sluice_program(sluice-site libexec/sluice site/main.c sluice_local)
