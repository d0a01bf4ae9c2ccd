# Ray, for a head node to test against. The backend itself needs no library.
apt_install iproute2 util-linux
version=2.61.0
[ -d "$TOOLS"/ray/env/lib/python3*/site-packages/ray-$version.dist-info ] && [ -x "$TOOLS/ray/bin/ray" ] && exit
python3 -m venv --clear "$TOOLS/ray/env"
"$TOOLS/ray/env/bin/pip" install --quiet "ray[default]==$version"
mkdir -p "$TOOLS/ray/bin"
ln -sf ../env/bin/ray "$TOOLS/ray/bin/ray"
