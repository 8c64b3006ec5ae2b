#!/usr/bin/env bash
# Runs a command as two MPI ranks, on two hosts that have only TCP between them. Each host is a new
# network namespace with a name of its own, so nothing here can reach or change a real network.
#   two_hosts.sh COMMAND...
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

case ${1:-} in
  --first-host) ;;
  --agent) # mpirun calls this in the place of ssh, with a host and a command line.
    exec nsenter --target "$SECOND_HOST" --net --uts sh -c "${*:3}"
    ;;
  *)
    as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    exec unshare "${as_root[@]}" --net --uts "$0" --first-host "$@"
    ;;
esac
shift

unshare --net --uts sleep 300 >/dev/null 2>&1 &
export SECOND_HOST=$!
trap 'kill $SECOND_HOST' EXIT
while [[ $(readlink "/proc/$SECOND_HOST/ns/net") == "$(readlink /proc/$$/ns/net)" ]]; do
  sleep 0.02
done

ip link add wire type veth peer name wire netns "$SECOND_HOST"
set_up="ip link set lo up; ip link set wire up; hostname host\$0; ip address add 192.0.2.\$0/24 dev wire"
sh -ec "$set_up" 1
nsenter --target "$SECOND_HOST" --net --uts sh -ec "$set_up" 2

# With no name server to ask, a look-up fails at once.
mpirun --allow-run-as-root --bind-to none --host 192.0.2.1,192.0.2.2 -n 2 \
  --mca plm_rsh_agent "$0 --agent" --mca plm_rsh_no_tree_spawn 1 \
  --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire \
  --mca mpi_yield_when_idle 1 "$@"
echo "bytes received over the wire: $(awk '$1 == "wire:" { print $2 }' /proc/net/dev)"
