add_library(test-script STATIC script.c)
target_link_libraries(test-script PUBLIC test-synthetic tandem-text m)

tandem_test(report SOURCES report_test.c LIBRARIES test-script)
tandem_test(diff SOURCES diff_test.c LIBRARIES test-script)

tandem_test_program(stalls-custom SOURCES program.c LIBRARIES tandem)
tandem_test(report-custom SOURCES recorded_test.c LIBRARIES test-script)
target_compile_definitions(test-report-custom PRIVATE PROGRAM="stalls-custom")

if(TARGET cl-device)
    tandem_test_program(stalls-opencl SOURCES program.c LIBRARIES tandem cl-device)
    target_compile_definitions(stalls-opencl PRIVATE WITH_OPENCL CL_TARGET_OPENCL_VERSION=300)
    tandem_test(report-opencl SOURCES recorded_test.c LIBRARIES test-script)
    target_compile_definitions(test-report-opencl PRIVATE PROGRAM="stalls-opencl")
endif()
