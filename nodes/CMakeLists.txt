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

sluice_program(sluice-session libexec/sluice pam/main.c sluice_local)
find_path(PAM_HEADERS security/pam_modules.h)
find_library(PAM NAMES pam libpam.so.0)
if(PAM_HEADERS AND PAM)
    add_library(pam_sluice MODULE pam/pam_sluice.c)
    target_include_directories(pam_sluice SYSTEM PRIVATE ${PAM_HEADERS})
    # It is loaded into sshd, which has no sanitizer's runtime.
    target_compile_options(pam_sluice PRIVATE -fno-sanitize=all)
    target_link_libraries(pam_sluice PRIVATE ${PAM} -fno-sanitize=all)
    set_target_properties(pam_sluice PROPERTIES
        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/security)
    install(TARGETS pam_sluice DESTINATION lib/security)
else()
    message(STATUS "PAM's headers are missing, so pam_sluice is not built")
endif()
