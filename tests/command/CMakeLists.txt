tandem_test(command SOURCES command_test.c LIBRARIES tandem-text)

tandem_test(doctor SOURCES doctor_test.c)
target_compile_definitions(test-doctor PRIVATE
    HAS_OPENCL=$<TARGET_EXISTS:tandem-opencl> HAS_VULKAN=$<TARGET_EXISTS:tandem-vulkan>
    DOUBLE_FOLDER="$<$<TARGET_EXISTS:cuda-double>:${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cuda-double>")
