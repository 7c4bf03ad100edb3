sluice_library(sluice_core FOLDERS core USES sluice_local ${HWLOC})
sluice_library(sluice_store FOLDERS store USES sluice_core ${SQLITE} Threads::Threads)
sluice_library(sluice_replica FOLDERS replica USES sluice_store sluice_bus)
sluice_library(sluice_server FOLDERS server USES sluice_replica)
sluice_library(sluice_world FOLDERS sim USES sluice_core)

sluice_program(sluice-sim libexec/sluice sim/main.c sluice_world)
sluice_program(sluicectld sbin server/main.c sluice_server)
sluice_program(sluice-store libexec/sluice store/main.c sluice_store)

# Only this helper has Lua, and the site's plugins.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LUA REQUIRED IMPORTED_TARGET lua5.4)
sluice_library(sluice_policy FOLDERS policy USES sluice_local PkgConfig::LUA)
sluice_program(sluice-policy libexec/sluice policy/main.c sluice_policy)
