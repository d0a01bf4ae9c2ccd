# Tinker's SDK, against which the documented script is checked. The backend itself needs no library.
[ -d .venv/lib/python3*/site-packages/tinker-0.43.0.dist-info ] && exit
.venv/bin/pip --disable-pip-version-check install --quiet tinker==0.43.0
