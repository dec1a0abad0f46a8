"""Runs its arguments with the variables that put the Rust tests on PostgreSQL and S3."""

import os
import signal
import subprocess
import sys

from .services import BUCKET, running_services


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the services are stopped
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with running_services() as services:
        env |= services.s3.variables
        env["ATTACHD_TEST_DATABASE"] = services.postgres.url("postgres")
        env["ATTACHD_TEST_BLOBS"] = f"s3://{BUCKET}/it"
        return subprocess.run(sys.argv[1:], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
