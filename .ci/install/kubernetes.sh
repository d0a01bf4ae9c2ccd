# The Kubernetes control plane and etcd, from conda-forge.
apt_install openssl
ls "$TOOLS"/kubernetes/conda-meta/kubernetes-server-1.34.3-* >/dev/null 2>&1 && exit
rm -rf "$TOOLS/kubernetes"
micromamba create --yes --quiet --prefix "$TOOLS/kubernetes" --channel conda-forge \
    kubernetes-server=1.34.3 etcd=3.4.16
