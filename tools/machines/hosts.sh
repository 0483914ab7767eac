#!/usr/bin/env bash
# Two hosts under the mpiexec of MPICH and of Open MPI. Needs root.
. "$(dirname "$0")/common.sh"
. tools/machines/two-hosts.sh

jobs_under "MPICH on two hosts" MPICH ./on node1 "$BIN/mpiexec" -launcher rsh \
    -launcher-exec "$WORK/on" -hosts node1,node2 -n 2
jobs_under "Open MPI on two hosts" "Open MPI" ./on node1 mpiexec.openmpi \
    --mca plm_rsh_agent "$WORK/on" --host node1,node2 -n 2
