# What a program, its disk or its user may do to a recording.
# MANY zones are more than the spool holds, unless a sanitizer would take too long over that.
if(TANDEM_SANITIZE)
    add_compile_definitions(MANY=100000L)
else()
    add_compile_definitions(MANY=1200000L)
endif()

tandem_test_program(disk-program SOURCES disk_program.c LIBRARIES tandem)
tandem_test_program(daemon-program SOURCES daemon_program.c LIBRARIES tandem)
tandem_test_program(signal-program SOURCES signal_program.c LIBRARIES tandem)

tandem_test(faults-disk SOURCES disk_test.c faults.c)
tandem_test(faults-daemon SOURCES daemon_test.c faults.c)
tandem_test(faults-signal SOURCES signal_test.c faults.c)

# The sanitizers have threads of their own, need /proc, and do not follow a fork beside threads.
if(NOT TANDEM_SANITIZE)
    tandem_test_program(sandbox-program SOURCES sandbox_program.c LIBRARIES tandem)
    # Its imports are read-only by the time that they are redirected; the others' are bound lazily.
    target_link_options(sandbox-program PRIVATE LINKER:-z,now LINKER:-z,relro)
    tandem_test(faults-sandbox SOURCES sandbox_test.c faults.c)
endif()
