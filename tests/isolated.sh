#!/bin/sh
# Runs a command in a network namespace that has only loopback, since LSL and the Neon's SDK listen on every interface.
# Where the system allows none, the command runs as it is, and the tests that need one skip.
if unshare --net true 2>/dev/null; then
    exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
elif unshare --net --map-current-user true 2>/dev/null; then
    exec unshare --net --map-current-user --keep-caps \
        sh -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' sh "$@"
fi
exec "$@"
