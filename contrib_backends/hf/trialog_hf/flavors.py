"""Picks hardware from the Hub's own list."""

import re
from typing import TYPE_CHECKING

import trialog
from trialog.kit import suggest

if TYPE_CHECKING:
    from huggingface_hub._jobs_api import JobHardwareInfo


def choose(offered: "list[JobHardwareInfo]", name: str, wanted: trialog.Resources) -> str:
    """The flavor of that name, or else the cheapest that has what is wanted."""
    names = [it.name for it in offered]
    if name and name not in names:
        problem = f"Hugging Face has no flavor {name!r}. {suggest(name, names)}"
    elif fitting := [it for it in offered if name in ("", it.name) and _fits(it, wanted, name)]:
        return min(fitting, key=lambda it: (it.unit_cost_micro_usd, it.name)).name
    else:
        asked = {key: getattr(wanted, key) for key in wanted.__struct_fields__}
        listed = ", ".join(f"{key} = {it}" for key, it in asked.items() if it)
        subject = f"The flavor {name} does not have" if name else "No flavor has"
        problem = f"{subject} {listed}. Ask for less, or set hf.flavor: {', '.join(names)}."
    raise trialog.InfrastructureError(problem, "stop")


def _fits(it: "JobHardwareInfo", wanted: trialog.Resources, named: str) -> bool:
    if _number(it.cpu) < (wanted.cpus or 0) or _number(it.ram) < (wanted.memory_gb or 0):
        return False
    if not (wanted.gpus or wanted.gpu_type):
        return bool(named) or not it.accelerator
    if not (card := it.accelerator) or card.type.lower() != "gpu":
        return False
    words = _words(f"{card.manufacturer} {card.model}")
    return _number(card.quantity) >= wanted.gpus and _words(wanted.gpu_type) <= words


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))


def _number(text: object) -> float:
    """The number in a text such as "2 vCPU" or "1,024 GB"."""
    found = re.search(r"\d+(\.\d+)?", str(text).replace(",", ""))
    return float(found[0]) if found else 0.0
