"""The benchmark that `bench/run.sh` runs. Each module in `cases` makes rows of its table."""
