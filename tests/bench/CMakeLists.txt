# The simulated nodes and users of `scale`. That finds it in an install as it does in a build folder.
add_executable(sluice-crowd crowd/main.c crowd/nodes.c crowd/users.c)
target_link_libraries(sluice-crowd PRIVATE sluice_bus)
install(TARGETS sluice-crowd DESTINATION tests/bench COMPONENT tests EXCLUDE_FROM_ALL)
