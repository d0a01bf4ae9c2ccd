"""A real Kubernetes control plane on loopback, and a stand-in for its one node's kubelet."""

import json
import secrets
import socket
import ssl
import subprocess
import threading
import time
from base64 import b64decode
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from . import need
from .containers import Container, serve
from .servers import _await, _daemon

SPACE = "/api/v1/namespaces/default"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
IMAGE = "python:3.12"  # the only one that can be pulled


class Kubelet:
    """Runs the first container of each pod that the scheduler gives it, and serves its log."""

    def __init__(self, folder, ask):
        self.folder, self.ask, self.containers = folder, ask, {}
        self.dead, self.over = set(), threading.Event()  # names of pods whose node has died

    def answer(self, request, _):
        name = request.path.split("/")[3]  # /containerLogs/NAMESPACE/POD/CONTAINER
        if name in self.dead or name not in self.containers:
            return 500, b"no route to host", {}
        return 200, self.containers[name].log.encode(), {}

    def work(self):
        while not self.over.wait(0.25):
            pods = self.ask("GET", f"{SPACE}/pods?fieldSelector=spec.nodeName=node")["items"]
            for pod in pods:
                with suppress(HTTPError):  # it has gone, or something that it mounts has
                    self._tend(pod)
        for container in self.containers.values():
            container.kill()

    def _tend(self, pod):
        name, main = pod["metadata"]["name"], pod["spec"]["containers"][0]
        if name in self.dead:
            return
        container, path = self.containers.get(name), f"{SPACE}/pods/{name}"
        if deleted := pod["metadata"].get("deletionTimestamp"):
            container and container.kill()
        elif not container and main["image"] == IMAGE:
            container = self.containers[name] = self._start(name, pod["spec"], main)
        if not container:
            waiting = {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}
            phase, state = "Failed" if deleted else "Pending", {"waiting": waiting}
        elif (code := container.code) is None:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            phase, state = "Running", {"running": {"startedAt": now}}
        else:
            end = {"exitCode": code, "reason": "Error" if code else "Completed"}
            end["message"] = container.log[-2048:] if code else ""
            phase, state = "Failed" if code else "Succeeded", {"terminated": end}
        if phase != pod["status"]["phase"] or "containerStatuses" not in pod["status"]:
            status = {"name": main["name"], "image": main["image"], "state": state}
            patch = {"status": {"phase": phase, "containerStatuses": [status]}}
            self.ask("PATCH", f"{path}/status", patch)
        if deleted:
            self.ask("DELETE", path, {"gracePeriodSeconds": 0})

    def _start(self, name, spec, main):
        env, folder = {}, self.folder / name
        for volume in spec["volumes"]:
            (place := folder / "volumes" / volume["name"]).mkdir(parents=True, exist_ok=True)
            for source in volume.get("projected", {}).get("sources", ()):
                found = self.ask("GET", f"{SPACE}/configmaps/{source['configMap']['name']}")
                for key, data in found["binaryData"].items():
                    (place / key).write_bytes(b64decode(data))
        for it in main.get("env", ()):
            env[it["name"]] = it.get("value", "")
            if link := it.get("valueFrom", {}).get("secretKeyRef"):
                data = self.ask("GET", f"{SPACE}/secrets/{link['name']}")["data"]
                env[it["name"]] = b64decode(data[link["key"]]).decode()
        mounts = {it["mountPath"]: folder / "volumes" / it["name"] for it in main["volumeMounts"]}
        argv = [*main["command"], *main.get("args", ())]
        assert not any("$(" in it or "$$" in it for it in argv), "a kubelet would expand these"
        return Container(folder, argv, env, mounts)


def _free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def kubernetes(folder):
    """`kubeconfig` has the contexts admin, member and nobody. The node has 4 CPUs and a T4."""
    for program in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        need(program)
    key, certificate = folder / "key", folder / "certificate"
    subprocess.run(
        [need("openssl"), "req", "-x509", "-newkey", "ec", "-nodes", "-subj", "/CN=test"]
        + ["-pkeyopt", "ec_paramgen_curve:P-256", "-addext", "subjectAltName=IP:127.0.0.1"]
        + ["-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tokens = {name: secrets.token_hex(16) for name in ("admin", "member", "nobody")}
    (folder / "tokens").write_text(
        f"{tokens['admin']},admin,1,system:masters\n{tokens['nobody']},nobody,2\n"
        f"{tokens['member']},member,3\n"
    )
    store, peers, port = _free_ports(3)
    address, kubeconfig = f"https://127.0.0.1:{port}", folder / "kubeconfig"
    place = {"server": address, "certificate-authority": str(certificate)}
    login = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "admin",
        "clusters": [{"name": "test", "cluster": place}],
        "users": [{"name": name, "user": {"token": it}} for name, it in tokens.items()],
        "contexts": [{"name": it, "context": {"cluster": "test", "user": it}} for it in tokens],
    }
    kubeconfig.write_text(json.dumps(login))
    trust = ssl.create_default_context(cafile=certificate)
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))

    def ask(method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {tokens['admin']}", "Content-Type": kind}
        request = Request(
            address + path, body and json.dumps(body).encode(), headers, method=method
        )
        with opener.open(request, timeout=120) as response:
            return response.read() if path == "/readyz" else json.load(response)

    def ready():
        with suppress(OSError):
            return ask("GET", "/readyz") and ask("GET", SPACE)
        time.sleep(0.3)

    with ExitStack() as stack:

        def start(name, **flags):
            argv = [need(name), *(f"--{k.replace('_', '-')}={v}" for k, v in flags.items())]
            process = stack.enter_context(_daemon(argv, log := folder / f"{name}.log", {}))
            stack.callback(lambda: process.poll() is None and process.kill())
            return process, log

        database = f"http://127.0.0.1:{store}"
        start(
            "etcd",
            listen_client_urls=database,
            advertise_client_urls=database,
            listen_peer_urls=f"http://127.0.0.1:{peers}",
            unsafe_no_fsync="true",
        )
        server = start(
            "kube-apiserver",
            etcd_servers=database,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            tls_cert_file=certificate,
            tls_private_key_file=key,
            service_cluster_ip_range="10.0.0.0/24",
            service_account_issuer="https://localhost",
            service_account_key_file=certificate,
            service_account_signing_key_file=key,
            token_auth_file=folder / "tokens",
            authorization_mode="RBAC",
            kubelet_preferred_address_types="InternalIP",
            disable_admission_plugins="ServiceAccount,TaintNodesByCondition",
        )
        _await(ready, *server)
        common = {"kubeconfig": kubeconfig, "leader_elect": "false", "secure_port": 0}
        start("kube-controller-manager", controllers="job,garbagecollector", **common)
        start("kube-scheduler", **common)

        kubelet, tls = Kubelet(folder / "pods", ask), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        room = {"cpu": "4", "memory": "8Gi", "pods": "50", "nvidia.com/gpu": "1"}
        status = {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {
                "kubeletEndpoint": {"Port": stack.enter_context(serve(kubelet.answer, tls))}
            },
        }
        metadata = {"name": "node", "labels": {"nvidia.com/gpu.product": "T4"}}
        ask("POST", "/api/v1/nodes", {"metadata": metadata, "status": status})
        (worker := threading.Thread(target=kubelet.work)).start()
        stack.callback(worker.join)
        stack.callback(kubelet.over.set)
        yield SimpleNamespace(kubeconfig=str(kubeconfig), ask=ask, kubelet=kubelet)
