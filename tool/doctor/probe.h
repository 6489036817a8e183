/* The program that `tandem doctor` records: `tandem-probe SUBJECT` uses one subject as any program
 * would. What it and the collectors in it have to say goes to stdout. */
#ifndef TANDEM_TOOL_DOCTOR_PROBE_H
#define TANDEM_TOOL_DOCTOR_PROBE_H

#include <stddef.h>

#define PROBE_FILE "tandem/tandem-probe" /* in the libraries' folder */

/* Its exit status. */
enum probe_result {
    PROBE_DONE = 0,
    PROBE_FAILED = 1,
    PROBE_ABSENT = 77 /* there is no driver or device to try */
};

enum {
    PROBE_SECONDS_MAX = 30, /* then SIGALRM ends it */
    PROBE_BATCH_ZONES = 10000,
    PROBE_COMMANDS = 50, /* for each GPU */
    PROBE_BYTES = 4096
};

#define PROBE_BATCH "batch"     /* a zone around PROBE_BATCH_ZONES empty ones */
#define PROBE_READING "reading" /* its value is CLOCK_MONOTONIC_RAW, read inside it */
#define PROBE_STACK "stack"     /* has a call stack that starts in a function named probe_stacks */

/* ---- Inside the probe ----------------------------------------------------------------------- */

enum probe_result probe_cuda(void);
enum probe_result probe_opencl(void);
enum probe_result probe_vulkan(void);

/* Loads an API's library. Says why if it cannot. */
bool probe_load(const char *file);

/* A function of that library, with its type. The probe fails at once if it is missing. */
#define API(function) ((typeof(&(function)))probe_function(API_SPELLING(function)))
#define API_SPELLING(function) #function
void (*probe_function(const char *name))(void);

/* Calls a function that returns 0 for success, and gives whether it did. Says so if not. */
#define CALL(function, ...) probe_succeeded(#function, (int)API(function)(__VA_ARGS__))
bool probe_succeeded(const char *name, int error);

#endif
