# Two hosts, as network namespaces that reach only each other, and the jobs to run on them.
[ "$(id -u)" = 0 ] || fail "Network namespaces need root."
sh .ci/install-packages iproute2 openmpi-bin

HOSTS=(10.77.0.1 10.77.0.2)
NAMESPACE=hetero-$$
clean_up() {
    for k in 1 2; do
        ip netns pids "$NAMESPACE-$k" | xargs --no-run-if-empty kill -KILL || true
        ip netns delete "$NAMESPACE-$k" || true
    done
}
trap clean_up EXIT

for k in 1 2; do ip netns add "$NAMESPACE-$k"; done
ip -n "$NAMESPACE-1" link add wire type veth peer name wire netns "$NAMESPACE-2"
for k in 1 2; do
    ip -n "$NAMESPACE-$k" address add "10.77.0.$k/24" dev wire
    for link in lo wire; do ip -n "$NAMESPACE-$k" link set $link up; done
done

rm -rf "$WORK" && mkdir "$WORK" && cd "$WORK"
printf '%s\n' "127.0.0.1 localhost" "${HOSTS[0]} node1" "${HOSTS[1]} node2" >hosts
echo "hosts: files" >nsswitch.conf

# `on HOST COMMAND` stands in for ssh. Each host has its own name and shared memory.
cat >on <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done
host=\$1
shift
exec ip netns exec "$NAMESPACE-\${host#node}" unshare --uts --ipc sh -c "hostname \$host
mount -t tmpfs tmpfs /dev/shm
mount --bind $WORK/hosts /etc/hosts
mount --bind $WORK/nsswitch.conf /etc/nsswitch.conf
\$*"
END
chmod +x on

export UCX_TLS=tcp,self UCX_NET_DEVICES=wire FI_PROVIDER=tcp
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=wire
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

cat >who.py <<'END'
import socket
import hetero as ht
from hetero.clusters.ranks import world

cluster = ht.cluster("numba")
from mpi4py import MPI

hosts = cluster.allgather(socket.gethostname())
if not cluster.rank:
    print(MPI.get_vendor()[0], "on", *hosts, "with", world().node.size, "on each")
END
printf '%s\n' '&RUN nstepmax=20 /' '&MESH nx=64, ny=48, dx=0.05, testcase=1 /' >blast.nml
"$BIN/hetero" hydro blast.nml --device numba --output alone.npz >/dev/null

# jobs_under LABEL MPI LAUNCHER…: the generator, a resume and Hydro, on one rank of each host
jobs_under() {
    local label=$1 mpi=$2 found
    shift 2
    found=$("$@" "$BIN/python" who.py)
    [ "$found" = "$mpi on node1 node2 with 1 on each" ] || fail "$label: the job was $found."
    same_digest "$label" "$@" "$BIN/hetero" "${GENERATOR[@]}" --device numba

    rm -f run.checkpoint run.json shared.npz
    local resumable=(--device numba --checkpoint run.checkpoint)
    "$@" "$BIN/hetero" threephoton --events 5e5 "${resumable[@]}" >/dev/null
    same_digest "$label, resumed" "$@" "$BIN/hetero" "${GENERATOR[@]}" "${resumable[@]}" \
        --output run.json
    grep -q '"checkpoint"' run.json || fail "$label: the saved events were not used."

    "$@" "$BIN/hetero" hydro blast.nml --device numba --output shared.npz >/dev/null
    "$BIN/python" -c 'import numpy as np
from hetero.testing import assert_same_bits
assert_same_bits(np.load("shared.npz"), np.load("alone.npz"))'
    echo "$label: Hydro has the bits of one process"
}
