sluice_library(sluice_processes FOLDERS processes cgroups USES sluice_local)
sluice_library(sluice_node FOLDERS daemon USES sluice_processes sluice_bus)
sluice_library(sluice_supervisor FOLDERS step USES sluice_processes ${LZ4})
sluice_library(sluice_probe FOLDERS probe USES sluice_local ${HWLOC} ${CMAKE_DL_LIBS})

sluice_program(sluiced sbin daemon/main.c sluice_node)
sluice_program(sluice-step libexec/sluice step/main.c sluice_supervisor)
sluice_program(sluice-probe libexec/sluice probe/main.c sluice_probe)

# libpmix is large and slow to start, so only this helper has it, and only MPI programs run that.
find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET GLOBAL pmix>=4.2)
sluice_library(sluice_pmix FOLDERS pmix USES sluice_local PkgConfig::PMIX Threads::Threads)
sluice_program(sluice-pmix libexec/sluice pmix/main.c sluice_pmix)
