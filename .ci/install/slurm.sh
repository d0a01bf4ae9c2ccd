# Slurm and munge, unpacked and not installed, so that no service is registered.
apt_install iproute2 util-linux
[ -x "$TOOLS/slurm/bin/slurmctld" ] && exit
debs=$(mktemp -d)
trap 'rm -rf "$debs"' EXIT
apt-get update -qq
(cd "$debs" && apt-get download -qq slurmctld slurmd slurm-client slurm-wlm-basic-plugins \
    munge libmunge2 libhwloc15 liblua5.1-0)
for deb in "$debs"/*.deb; do dpkg -x "$deb" "$TOOLS/slurm"; done
mkdir -p "$TOOLS/slurm/bin"
ln -s ../usr/sbin/slurmctld-wlm "$TOOLS/slurm/bin/slurmctld"
