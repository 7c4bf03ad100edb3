# What is installed beside the programs, and the Debian packages: `cpack` in the build folder.
# The component "commands" has Slurm's names. It is installed only when asked for, so that Sluice
# can stand beside Slurm during a move.

set(manuals ${PROJECT_BINARY_DIR}/share/man/man1)
set(completions share/bash-completion/completions)
file(MAKE_DIRECTORY ${manuals} ${PROJECT_BINARY_DIR}/${completions} ${CMAKE_CURRENT_BINARY_DIR}/bin)

get_property(programs GLOBAL PROPERTY sluice_programs) # some verbs execute others
list(TRANSFORM SLUICE_VERBS PREPEND sluice- OUTPUT_VARIABLE pages)
foreach(page sluice ${pages} ${SLURM_COMMANDS})
    string(REGEX REPLACE "^sluice-?" "" word ${page})
    add_custom_command(
        OUTPUT ${manuals}/${page}.1.gz
        COMMAND sluice ${word} --usage=man > ${manuals}/${page}.1
        COMMAND gzip -9nf ${manuals}/${page}.1
        DEPENDS ${programs}
        COMMENT "Generating the manual page of ${page}")
    list(APPEND page_files ${manuals}/${page}.1.gz)
endforeach()
add_custom_target(manuals ALL DEPENDS ${page_files})

install(DIRECTORY ${manuals} DESTINATION share/man FILES_MATCHING PATTERN sluice*)
install(FILES completion.bash DESTINATION ${completions} RENAME sluice)
install(PROGRAMS sluice-move DESTINATION sbin)
install(DIRECTORY systemd/ DESTINATION lib/systemd/system)
install(DIRECTORY ../docs examples prometheus ../python/examples DESTINATION share/doc/sluice)
install(FILES ../README.md DESTINATION share/doc/sluice)
install(FILES ../LICENSE DESTINATION share/doc/sluice RENAME copyright)

foreach(name ${SLURM_COMMANDS})
    file(CREATE_LINK ../libexec/sluice/slurm/${name} ${CMAKE_CURRENT_BINARY_DIR}/bin/${name} SYMBOLIC)
    file(CREATE_LINK sluice ${PROJECT_BINARY_DIR}/${completions}/${name} SYMBOLIC)
    set(as_command COMPONENT commands EXCLUDE_FROM_ALL)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bin/${name} DESTINATION bin ${as_command})
    install(FILES ${PROJECT_BINARY_DIR}/${completions}/${name} DESTINATION ${completions} ${as_command})
    install(FILES ${manuals}/${name}.1.gz DESTINATION share/man/man1 ${as_command})
endforeach()

# These two are for the packages alone.
install(FILES debian/logrotate DESTINATION /etc/logrotate.d RENAME sluice EXCLUDE_FROM_ALL)
install(DIRECTORY ../python/sluice DESTINATION lib/python3/dist-packages
        COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL sluice commands python)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Sluice project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "workload manager for Linux clusters")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_SLUICE_PACKAGE_NAME sluice)
set(CPACK_DEBIAN_SLUICE_DESCRIPTION "The daemons, and the command sluice. It may be installed beside Slurm.")
set(CPACK_DEBIAN_SLUICE_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_SLUICE_PACKAGE_DEPENDS "passwd, init-system-helpers")
set(CPACK_DEBIAN_SLUICE_PACKAGE_RECOMMENDS sluice-commands)
set(CPACK_DEBIAN_SLUICE_PACKAGE_CONTROL_EXTRA postinst prerm postrm conffiles)
list(TRANSFORM CPACK_DEBIAN_SLUICE_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)

set(CPACK_DEBIAN_COMMANDS_PACKAGE_NAME sluice-commands)
set(CPACK_DEBIAN_COMMANDS_DESCRIPTION "sbatch, srun, squeue and the rest, in the place of Slurm's.")
set(CPACK_DEBIAN_COMMANDS_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_COMMANDS_PACKAGE_DEPENDS "sluice (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_COMMANDS_PACKAGE_CONFLICTS
    "slurm-client, slurm-client-emulator, slurm-smd-client, slurm-smd-torque")

set(CPACK_DEBIAN_PYTHON_PACKAGE_NAME python3-sluice)
set(CPACK_DEBIAN_PYTHON_DESCRIPTION "The Python package.")
set(CPACK_DEBIAN_PYTHON_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SECTION python)
set(CPACK_DEBIAN_PYTHON_PACKAGE_DEPENDS "python3 (>= 3.10), python3-zmq, python3-msgpack")
include(CPack)
