tandem_test_program(device-program SOURCES device_program.c LIBRARIES tandem)
tandem_test(gpu-events SOURCES events_test.c LIBRARIES tandem-table)
