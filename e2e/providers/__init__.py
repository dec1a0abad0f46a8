"""The makers' own SDKs judge the exchanges that `.ci/suites/15-providers.sh` records."""
