#!/bin/sh
# What format-1.tandem is a recording of: every kind of note, event and attribute.
api-program described >/dev/null
api-program asynchronous
api-program misuse
device-program nests
for scenario in frames messages memory locks pauses; do
    events-program $scenario >/dev/null
done
