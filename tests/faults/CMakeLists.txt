# What a program, its disk or its user may do to a recording.
