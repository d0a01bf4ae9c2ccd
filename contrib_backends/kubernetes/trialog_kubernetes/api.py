"""One namespace of a cluster, as plain JSON. The official client supplies the login."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import trialog

Object = dict[str, Any]
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"


class Refused(trialog.InfrastructureError):
    """The API server answered with an error."""

    def __init__(self, status: int, said: str) -> None:
        passing = status >= 500 or status in (408, 409, 429) or "exceeded quota" in said
        advice = {401: " Log in again.", 403: " Ask the cluster's administrator."}.get(status, "")
        message = f"Kubernetes answered {status}: {said.rstrip('.')}.{advice}"
        super().__init__(message, "wait" if passing else "stop")
        self.status = status


class Api:
    """A client for one namespace. It connects on first use, and raises `InfrastructureError`."""

    def __init__(self, kubeconfig: str, context: str, namespace: str) -> None:
        self._file = kubeconfig or os.environ.get("KUBECONFIG", "")
        self._context, self._namespace = context, namespace

    @property
    def namespace(self) -> str:
        return self._namespace or self._login[1]

    @property
    def address(self) -> str:
        return str(self._login[0].configuration.host)

    def path(self, name: str) -> str:
        """The API path of `KIND` or `KIND/NAME`. One that starts with `/` is taken as it is."""
        group = "/apis/batch/v1" if name.startswith("jobs") else "/api/v1"
        return name if name.startswith("/") else f"{group}/namespaces/{self.namespace}/{name}"

    def call(
        self, method: str, name: str, body: object = None, brief: bool = False, **query: str
    ) -> Any:
        """The answer, or None if there is no such thing. With `brief`, only its metadata."""
        accept = _METADATA.format("List" * (method == "GET")) if brief else "application/json"
        data = self.raw(method, name, body, accept, **query)
        try:
            return None if data is None else json.loads(data)
        except ValueError:
            problem = f"{self.address} is not a Kubernetes API server. Correct the kubeconfig."
            raise trialog.InfrastructureError(problem, "stop") from None

    def items(self, name: str, brief: bool = False, **query: str) -> list[Object]:
        return (self.call("GET", name, None, brief, **query) or {}).get("items") or []

    def visible(self, name: str, **query: str) -> list[Object] | None:
        """Like `items`, for what an account may well be forbidden to list."""
        try:
            return self.items(name, False, **query)
        except Refused as error:
            if error.status == 403:
                return None
            raise

    def raw(
        self, method: str, name: str, body: object = None, accept: str = "*/*", **query: str
    ) -> bytes | None:
        from urllib3.exceptions import HTTPError

        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        for last_try in (False, True):
            client = self._login[0]
            request = client.param_serialize(
                method,
                self.path(name),
                query_params=list(query.items()),
                header_params={"Accept": accept, "Content-Type": kind},
                body=body,
                auth_settings=["BearerToken"],
            )
            try:
                answer = client.call_api(*request, _request_timeout=(20, 120))
                data: bytes = answer.read()
            except HTTPError as error:
                problem = f"Cannot reach {self.address}: {getattr(error, 'reason', error)}"
                raise trialog.InfrastructureError(problem, "wait") from None
            if answer.status != 401 or last_try:
                break
            self.__dict__.pop("_login", None)  # a study can outlast a token or a certificate
        if answer.status == 404 and method != "POST":
            return None
        if answer.status >= 400:
            raise Refused(answer.status, _message(data))
        return data

    @cached_property
    def _login(self) -> tuple[Any, str]:
        import kubernetes
        from yaml import YAMLError

        sdk: Any = kubernetes
        options, file = sdk.client.Configuration(), self._file or "~/.kube/config"
        options.retries = 0  # the study does the waiting
        inside = "KUBERNETES_SERVICE_HOST" in os.environ
        try:
            if inside and not self._file and not Path(file).expanduser().exists():
                sdk.config.load_incluster_config(options)
                return sdk.client.ApiClient(options), _OWN_NAMESPACE.read_text().strip()
            sdk.config.load_kube_config(file, self._context or None, options, False)
            contexts, current = sdk.config.list_kube_config_contexts(file)
        except (sdk.config.ConfigException, YAMLError, OSError) as error:
            # A YAML error quotes its line, which may hold a token.
            said = "it is not valid YAML" if isinstance(error, YAMLError) else error
            raise trialog.InfrastructureError(
                f"Cannot use the kubeconfig {file}: {said} Set KUBECONFIG, or the settings "
                "`kubeconfig` and `context`.",
                "stop",
            ) from None
        chosen = next((it for it in contexts if it["name"] == self._context), current)
        return sdk.client.ApiClient(options), chosen["context"].get("namespace") or "default"


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])[:600]
    except (ValueError, KeyError, TypeError):
        return data.decode(errors="replace").strip()[:300]
