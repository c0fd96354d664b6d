"""slow_rank.py RANK COMMAND...: runs the command, and on that rank keeps it stopped most of the time."""

import os
import signal
import subprocess
import sys
import time

rank, *command = sys.argv[1:]
if os.environ.get("OMPI_COMM_WORLD_RANK", os.environ.get("PMI_RANK")) != rank:
    os.execv(command[0], command)

process = subprocess.Popen(command, close_fds=False)
while process.poll() is None:
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.04)
    process.send_signal(signal.SIGCONT)
    time.sleep(0.005)
sys.exit(process.returncode)
