/* What the OpenCL test programs share. A failed call ends the program with a message. */
#ifndef TANDEM_TESTS_OPENCL_DEVICE_H
#define TANDEM_TESTS_OPENCL_DEVICE_H

#include <stdio.h>
#include <stdlib.h>

#include <CL/cl_icd.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
#define CHECK(call) require((call) == CL_SUCCESS, #call, __FILE__, __LINE__)
void require(bool holds, const char *text, const char *file, int line);

enum {
    BUFFER_BYTES = 4096
};

/* PoCL's device, whose stamps are CLOCK_MONOTONIC_RAW. */
extern struct device {
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    cl_program program;
    cl_kernel count; /* adds one to the first word of `buffer` */
    cl_mem buffer;
} device;

/* Keeps an object that is never released in sight of the leak checker, so that what the checker
 * finds is Tandem's. The device_ calls do this for what they return. */
void *until_exit(void *object);

void device_open(void);
cl_command_queue device_queue(cl_command_queue_properties properties);
cl_kernel device_kernel(const char *name);
cl_event device_gate(void); /* a user event */

/* Launches one item of `count`, after `gate` unless that is NULL. */
void launch(cl_command_queue queue, cl_event gate, cl_event *event);

/* The driver's own entry points, with no layer in between. */
const cl_icd_dispatch *device_driver(void);

void sleep_ms(long ms);

struct scenario {
    const char *name;
    void (*run)(void);
};

/* A program's main(): opens the device and runs the scenario that its argument names. */
int run_scenario(int argc, char **argv, const struct scenario *scenarios);

#ifdef __cplusplus
}
#endif

#endif
