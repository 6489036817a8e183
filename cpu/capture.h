/* Decides when a running recording is paused: by the program's calls, by a window of time, and by
 * capture ranges. It owns tandem_v1_recording while the session runs. */
#ifndef TANDEM_CPU_CAPTURE_H
#define TANDEM_CPU_CAPTURE_H

#include "trace/format/bytes.h"

/* Values of tandem_v1_recording besides 0. While armed, every begin takes the slow path, where it
 * may open a capture range or start a forked child's recording. */
#define RECORDING_ALL UINT32_MAX
#define RECORDING_ARMED 8U

/* Reads the environment, and sets the flag. */
void capture_configure(void);

/* Sets the flag, and notes in the trace a pause that has begun or ended. */
void capture_refresh(void);

/* For the drain: refreshes if the window has opened or closed. Returns the CLOCK_MONOTONIC time at
 * which it next will, or UINT64_MAX. */
uint64_t capture_poll(uint64_t now_ns);

/* Polls if the drain has no thread to. Returns whether that has ended a pause. */
__attribute__((cold)) bool capture_catch_up(void);

/* Whether zones of this name are capture ranges. */
extern bool capture_by_zone;
bool capture_is_trigger(struct bytes name);

/* Counts an instance of the range, and returns whether it is one to capture. If so, call
 * capture_range_end() after it. */
bool capture_range_begin(void);
void capture_range_end(void);

void capture_after_fork(void);

#endif
