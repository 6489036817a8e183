#!/bin/sh
# What format-1.tandem is a recording of, under `tandem record`. $1 is the folder of the test programs.
for scenario in described asynchronous misuse "deep 40"; do
    # shellcheck disable=SC2086 # a scenario may have an argument
    api-program $scenario >/dev/null
done
device-program nests
for scenario in frames messages memory locks pauses brief_then_killed; do
    events-program $scenario >/dev/null
done
payload-program fixed
advisor-fortran >/dev/null
LD_LIBRARY_PATH=$1/cuda-double cuda-plain mixed 1 >/dev/null
