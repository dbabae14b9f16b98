"""`python -m worker QUEUE` runs a worker for one queue."""

import argparse
import sys

from grading.core import log_redaction
from scorer.encoder.devices import select_device
from scorer.errors import DeviceError
from worker.app import app

GPU_QUEUES = ("scoring", "training")


def main() -> None:
    from grading.jobs.services import get_job_classes
    from grading.operations import heartbeat

    parser = argparse.ArgumentParser(prog="traitmark-worker", description="Run one worker.")
    parser.add_argument(
        "queue", choices=sorted({job_class.queue for job_class in get_job_classes()})
    )
    queue = parser.parse_args().queue
    try:
        has_gpu = queue in GPU_QUEUES and select_device() == "cuda"
    except DeviceError as error:
        sys.exit(f"The {queue} worker can't start: {error}")
    log_redaction.install_exception_hooks()
    heartbeat.start_heartbeat(queue, has_gpu=has_gpu)
    standalone_flags = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(
        ["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}@%h", *standalone_flags]
    )


if __name__ == "__main__":
    main()
