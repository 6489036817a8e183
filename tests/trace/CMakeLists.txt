add_library(test-synthetic STATIC synthetic.c)
target_link_libraries(test-synthetic PUBLIC test-support)

tandem_test(trace-round-trip SOURCES round_trip_test.c LIBRARIES test-synthetic tandem-analysis)
tandem_test(trace-damage SOURCES damage_test.c LIBRARIES test-synthetic)
tandem_test(trace-clocks SOURCES clock_test.c)
