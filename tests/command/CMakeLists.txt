tandem_test(command SOURCES command_test.c LIBRARIES tandem-text)
