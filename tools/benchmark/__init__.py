"""The benchmark behind tools/bench. cases.py lists what is measured, and against which target."""
