"""Builds a run's Job, on top of the user's manifest if there is one."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml
from msgspec import Meta, Struct

import trialog
from trialog.kit import RemoteSettings

from .api import Object
from .uploads import LABELS, Upload

PIECES, FILES = "/trialog/pieces", "/trialog/files"
_JOIN = (
    f'for first in {PIECES}/*.0000; do whole="${{first%.0000}}"; '
    f'cat "$whole".* > "{FILES}/${{whole##*/}}"; done; exec "$@"'
)
# With any of these, a Job could run its command twice, or outlive its limits.
_NOT_THEIRS = (
    *("selector", "manualSelector", "completionMode", "podFailurePolicy", "successPolicy"),
    *("backoffLimitPerIndex", "maxFailedIndexes", "podReplacementPolicy"),
)
_Count = Annotated[int, Meta(gt=0, le=10**8)]


class Settings(RemoteSettings, kw_only=True):
    image: str = ""  # the container image, unless the manifest names one
    manifest: str = ""  # a Job, in a file of the repository
    kubeconfig: str = ""  # as for kubectl
    context: str = ""  # as for kubectl
    namespace: Annotated[str, Meta(pattern=r"^[a-z0-9-]*$")] = ""  # as for kubectl
    gpu_resource: str = "nvidia.com/gpu"  # the resource that `gpus` requests
    gpu_label: str = "nvidia.com/gpu.product"  # the node label that `gpu_type` must equal
    autoscaling: bool = False  # nodes that fit may appear on demand
    patience: Annotated[float, Meta(ge=0)] = 300.0  # with a pod that shows no way to start
    max_queue: _Count = 86400  # seconds for which a Job may wait for a node
    ttl: _Count = 7 * 86400  # how long a result waits for a driver
    #: For a packed commit and its sent inputs.
    max_upload_mb: Annotated[int, Meta(gt=0, le=1024)] = 64
    artifact_mb: Annotated[int, Meta(gt=0, le=200)] = 4  # a kubelet rotates a log at 10 MiB


class _Pod(Struct):
    containers: Annotated[list[dict[str, Any]], Meta(min_length=1)]


class _Template(Struct):
    spec: _Pod


class _Spec(Struct):
    template: _Template


class _Job(Struct):
    spec: _Spec
    metadata: dict[str, Any] = {}


def read(file: Path) -> Object:
    try:
        text = json.dumps(yaml.safe_load(file.read_bytes()), default=str)
        job: Object = json.loads(text, object_hook=_without_nulls)
        if not isinstance(job, dict) or job.get("kind") != "Job":
            raise ValueError("it lacks `kind: Job`")
        msgspec.convert(job, _Job)
    except (OSError, ValueError, yaml.YAMLError, msgspec.ValidationError) as error:
        said = " ".join(str(error).split())
        raise trialog.UsageError(
            f"Cannot use the manifest {file}: {said}. Give a file that holds one Job."
        ) from None
    return job


def build(
    base: Object,
    settings: Settings,
    wanted: trialog.Resources,
    name: str,
    command: list[str],
    time_limit: int,
    upload: Upload,
) -> Object:
    """The Job's manifest. The command runs in its first container."""
    job: Object = json.loads(json.dumps(base))
    theirs = job.get("metadata", {})
    metadata = {"name": name, "labels": theirs.get("labels", {}) | LABELS}
    metadata["annotations"] = theirs.get("annotations", {})
    spec = {key: it for key, it in job.get("spec", {}).items() if key not in _NOT_THEIRS}
    spec |= {"backoffLimit": 0, "parallelism": 1, "completions": 1}
    # A Job's deadline counts the time in the queue. A pod's does not.
    spec["activeDeadlineSeconds"] = time_limit + settings.max_queue
    spec["ttlSecondsAfterFinished"] = settings.ttl
    template = spec.setdefault("template", {"spec": {"containers": [{"name": "run"}]}})
    marks = template.setdefault("metadata", {})
    marks["labels"] = marks.get("labels", {}) | LABELS
    pod = template["spec"]
    pod |= {"restartPolicy": "Never", "activeDeadlineSeconds": time_limit}
    pod.setdefault("automountServiceAccountToken", "serviceAccountName" in pod)
    sources = [{"configMap": {"name": it}} for it in upload.maps]
    pod["volumes"] = [
        *pod.get("volumes", ()),
        {"name": "trialog-pieces", "projected": {"sources": sources}},
        {"name": "trialog-files", "emptyDir": {}},
    ]
    if wanted.gpu_type:
        pod.setdefault("nodeSelector", {})[settings.gpu_label] = wanted.gpu_type

    main = pod["containers"][0]
    main.pop("args", None)
    main["image"] = settings.image or main.get("image", "")
    main["command"] = ["sh", "-ec", _JOIN, "sh", *command]
    main["terminationMessagePolicy"] = "FallbackToLogsOnError"
    main["volumeMounts"] = [
        *main.get("volumeMounts", ()),
        {"name": "trialog-pieces", "mountPath": PIECES, "readOnly": True},
        {"name": "trialog-files", "mountPath": FILES},
    ]
    main["env"] = [it for it in main.get("env", ()) if it.get("name") not in upload.variables] + [
        {"name": it, "valueFrom": {"secretKeyRef": {"name": upload.secret, "key": it}}}
        for it in upload.variables
    ]
    resources = main.setdefault("resources", {})
    requests = resources.setdefault("requests", {})
    if wanted.cpus:
        requests["cpu"] = str(wanted.cpus)
    if wanted.memory_gb:  # no limit, which would end the job's supervisor with the command
        requests["memory"] = f"{round(wanted.memory_gb * 1024)}Mi"
    if wanted.gpus:
        requests[settings.gpu_resource] = str(wanted.gpus)
        resources.setdefault("limits", {})[settings.gpu_resource] = str(wanted.gpus)
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def _without_nulls(table: Object) -> Object:
    return {key: it for key, it in table.items() if it is not None}
