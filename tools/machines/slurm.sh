#!/usr/bin/env bash
# A Slurm cluster of two hosts, with MPICH and with Open MPI. Needs root.
. "$(dirname "$0")/common.sh"
sh .ci/install-packages munge slurmctld slurmd slurm-client libpmix-dev
. tools/machines/two-hosts.sh

export SLURM_CONF=$WORK/slurm.conf
cat >slurm.conf <<END
ClusterName=hetero
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket=$WORK/munge.socket
StateSaveLocation=$WORK/state
SlurmdSpoolDir=$WORK/spool-%n
TmpFS=$WORK/spool-%n
SlurmctldPidFile=$WORK/controller.pid
SlurmdPidFile=$WORK/%n.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
NodeName=node[1-2] CPUs=1
PartitionName=all Nodes=ALL Default=YES MaxTime=5
END
echo CgroupPlugin=cgroup/v1 >cgroup.conf # else slurmd insists on finding cgroups, and it needs none
mkdir state spool-node1 spool-node2
mungekey --keyfile munge.key

daemon() {
    ./on "$1" exec "${@:2}" >"$2-$1.log" 2>&1 &
    disown
}
daemon node1 munged --foreground --force --key-file "$WORK/munge.key" --socket "$WORK/munge.socket" \
    --pid-file "$WORK/munge.pid" --seed-file "$WORK/munge.seed"
until [ -S munge.socket ]; do sleep 0.2 && kill -0 $!; done
daemon node1 slurmctld -D
for node in node1 node2; do daemon $node slurmd -D -N $node; done
./on node1 srun --immediate=40 -N 2 true || fail "Slurm did not start. See the logs in $WORK."

jobs_under "MPICH under Slurm" MPICH ./on node1 srun -N 2 --mpi=pmi2
jobs_under "Open MPI under Slurm" "Open MPI" ./on node1 MPI4PY_LIBMPI=libmpi.so.40 \
    srun -N 2 --mpi=pmix

# What is typed in an interactive step runs alone, and a step that is started there does not.
cat >typed.txt <<END
$BIN/hetero ${GENERATOR[*]} --device numba >typed.json </dev/null
srun --overlap -N 2 --mpi=pmi2 $BIN/python who.py >nested.txt </dev/null
exit
END
at_terminal=(./on node1 "$BIN/python -c 'import pty, sys; pty.spawn(sys.argv[1:])'")
"${at_terminal[@]}" srun -N 2 --mpi=pmi2 --pty bash --norc <typed.txt >terminal.log
"${at_terminal[@]}" srun -N 2 --mpi=pmi2 --pty "$BIN/python" who.py </dev/null >direct.txt
same_digest "in srun --pty" cat typed.json
for step in nested direct; do
    grep -q "node1 node2" $step.txt || fail "The $step step at a terminal did not join its ranks."
done
