"""Workers of multiprocessing inherit what the launcher told their parent, and MPI would take them for it."""

import os
import sys

RANKS_VARIABLES = (
    "PMI_",
    "PMIX_",
    "OMPI_COMM_WORLD_SIZE",
    "OMPI_MCA_ess",
    "OMPI_MCA_orte_",
    "OMPI_MCA_pmix",
    "SLURM_STEP_",
)


def leave_launcher() -> None:
    """Makes a worker a job of its own."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        for name in [name for name in os.environ if name.startswith(RANKS_VARIABLES)]:
            del os.environ[name]
