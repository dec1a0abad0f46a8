"""attachd against the reference PDS, which `.ci/suites/75-atproto.sh` installs."""
