sluice_library(sluice_processes FOLDERS processes USES sluice_local)
sluice_library(sluice_node FOLDERS daemon USES sluice_processes sluice_bus)
sluice_library(sluice_supervisor FOLDERS step USES sluice_processes)

sluice_program(sluiced sbin daemon/main.c sluice_node)
sluice_program(sluice-step libexec/sluice step/main.c sluice_supervisor)
