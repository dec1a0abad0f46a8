# Lets bubblewrap run. Docker's defaults refuse it namespaces, mounts and a /proc of its own.
# The server stays an ordinary user without capabilities, but more of the kernel is open to it.
services:
  attachd:
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
