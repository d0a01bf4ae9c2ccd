# bubblewrap, for the sandbox backend and --confine.
apt_install bubblewrap
