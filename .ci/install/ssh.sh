# OpenSSH's server, unpacked and not installed, so that no service is registered.
apt_install openssh-client util-linux mount
[ -x "$TOOLS/sshd/bin/sshd" ] && exit
debs=$(mktemp -d)
trap 'rm -rf "$debs"' EXIT
apt-get update -qq
(cd "$debs" && apt-get download -qq openssh-server libwrap0)
for deb in "$debs"/*.deb; do dpkg -x "$deb" "$TOOLS/sshd"; done
mkdir -p "$TOOLS/sshd/bin"
ln -s ../usr/sbin/sshd "$TOOLS/sshd/bin/sshd"
