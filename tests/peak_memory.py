"""peak_memory.py COMMAND...: runs the command, then prints the most bytes that it had resident."""

import resource
import subprocess
import sys

status = subprocess.call(sys.argv[1:], close_fds=False)
sys.stderr.write(f"peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024}\n")
sys.exit(status)
