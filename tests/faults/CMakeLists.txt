# Copies of the controller in which the linker replaces one function. They are never installed.
function(planted_controller name replaced)
    add_executable(sluicectld-${name} plants/${name}.c ${PROJECT_SOURCE_DIR}/controller/server/main.c)
    target_link_libraries(sluicectld-${name} PRIVATE sluice_server)
    target_link_options(sluicectld-${name} PRIVATE LINKER:--wrap=${replaced})
endfunction()

if(NOT SLUICE_SANITIZE) # libfaketime cannot be loaded ahead of ASan
    planted_controller(early_ack store_durable)
    planted_controller(forgotten_replies replies_find)
    planted_controller(no_lock lock_seek)
endif()
