#ifndef TANDEM_BENCH_WORKLOAD_H
#define TANDEM_BENCH_WORKLOAD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SITES 1000

enum workload {
    WORKLOAD_EMPTY,
    WORKLOAD_WORK,
    WORKLOAD_IRREGULAR
};

__attribute__((visibility("default"))) void workload_run(enum workload workload, uint64_t zones);

#ifdef __cplusplus
}
#endif

#endif
