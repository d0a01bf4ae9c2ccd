"""Reads `trialog.toml`, pasted `Goal:` blocks and `--set` values into a configuration."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from trialog.model.config import Config, overlay, require_short, validate
from trialog.model.errors import UsageError, suggest

LARGEST_FILE = 2**20
_DEEPEST = 32
_TOO_DEEP = f"A setting is nested past the limit of {_DEEPEST} levels. Flatten it."
# tomllib needs memory in the square of a dotted key's length.
_LONG_KEY = rf"""(?m)(?:^|[{{,])[ \t\[]*+(?:(?:[\w-]++|"[^"]*+"|'[^']*+') *\. *){{{_DEEPEST}}}"""
_KEYS = Config.__struct_fields__
_LISTS = {key for key in _KEYS if isinstance(getattr(Config(), key), tuple)}
_PATHS = {"scope", "protect", "hide", "link", "cache", "artifacts"}
_ADDED_TO = ("protect", "hide", "link", "cache", "verifiers")  # a flag must not drop a safeguard
_COMMANDS = {"verify", "guard", "holdout", "sealed", "setup", "agent_cmd"}
_DURATIONS = {"timeout", "turn_timeout", "setup_timeout", "max_time", "max_wait", "backoff"}
_LIMITS = {"iterations", "timeout", "max_cost", "max_tokens", "max_time", "target", "plateau"}
_COUNTS = {"iterations", "max_tokens", "plateau"}
_ALIASES = {
    "explore": "directions",
    **{it: f"{it}s" for it in ("agent", "bound", "device", "verifier")},
}
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = (
    r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|)\s*"
)
_DIRECTED = r"[\s,;(—–-]{0,40}(higher|lower)[ _-](?:is[ _-])?better\)?"
_SLIP = re.compile(r"(\w[\w -]{0,24}?) *[=\t]")  # a key that would end up in the goal's text
_LABEL = re.compile(r"\s*(?:[-*>]\s+)?\**([A-Za-z][\w -]{0,24}?)\**\s*:\**(?!//)\s*(.*)")


def read_config(file: Path | None, overrides: Mapping[str, Any] | None = None) -> Config:
    """A `trialog.toml` or a text block (`-` reads stdin), with `overrides` on top.

    `protect`, `hide`, `link`, `cache` and `verifiers` add to the file's lists, unless empty.
    """
    table = {} if file is None else tidy(_read(file), str(file))
    changes = tidy(overrides or {}, "the options")
    for key in _ADDED_TO:
        if changes.get(key):
            changes[key] = [
                *(it for it in table.get(key, ()) if it not in changes[key]),
                *changes[key],
            ]
    return validate(overlay(table, changes), Config, "the configuration")


def _read(file: Path) -> dict[str, Any]:
    try:
        with open(0 if str(file) == "-" else file, encoding="utf-8-sig") as stream:
            text = stream.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise UsageError(f"{file} is larger than the limit of 1 MB. Is it the right file?")
        # What a copy from a web page, a chat or a terminal brings along.
        text = re.sub(r"(?m)\x1b\[[0-9;]*m|\0|^```\w*$", "", text.replace("\xa0", " "))
        first = next((line for line in text.split("\n") if re.match(r"\s*[\w\[]", line)), "")
        if file.suffix.lower() == ".toml" or re.match(r"\s*[\w-]+\s*=", first):
            return _toml(text)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise UsageError(
            f"{file} is not valid TOML: {error}. Text needs quotes, and a command with "
            "backslashes needs 'single' ones."
        ) from None
    return _block(text, str(file))


def _toml(text: str) -> dict[str, Any]:
    if not re.search(_LONG_KEY, text):
        with suppress(RecursionError):
            return tomllib.loads(text)
    raise UsageError(_TOO_DEEP)


def _require_shallow(value: Any, room: int = _DEEPEST) -> None:
    if room < 0:
        raise UsageError(_TOO_DEEP)
    if isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            _require_shallow(inner, room - 1)


def _block(text: str, where: str) -> dict[str, Any]:
    table: dict[str, str] = {}
    key = ""
    for number, line in enumerate(text.split("\n"), 1):
        line = re.sub(r"^\s*[/$]autoresearch\S*\s*", "", line).rstrip()
        if not line or line.lstrip().startswith(("```", "#")):
            continue
        if re.match(r"--[a-z]", line) and not table.get(key, "").endswith("\\"):
            raise UsageError(f"{where}, line {number}: move {line[:60]!r} to the command line.")
        match = _LABEL.fullmatch(line)
        label = _key(match[1]) if match else ""
        if match and label in _KEYS:
            if label in table and label not in _LISTS:
                raise UsageError(f"{where}, line {number}: {match[1]} is given twice. Keep one.")
            key = label
            table[key] = f"{table.get(key, '')}\n{match[2]}".strip()
        elif match and not line[0].isspace() and (hint := suggest(label, _KEYS)).startswith("Did"):
            raise UsageError(f"{where}, line {number}: unknown key {match[1]!r}. {hint}")
        elif key == "goal" and (slip := _SLIP.match(line)) and _key(slip[1]) in _KEYS:
            raise UsageError(f"{where}, line {number}: write `{slip[1]}:`, like the other keys.")
        elif key == "goal" or key and (line[0] in " \t-*" or table[key][-1:] in "\\|&,"):
            table[key] = f"{table[key]}\n{line.strip()}".strip()
        elif key:  # before the first key it is a title; after a command it must not be run
            raise UsageError(
                f"{where}, line {number}: {line[:60]!r} is not a `Key: value` line. Remove it, "
                "or indent it if it continues the line above."
            )
        require_short(key, table.get(key, ""))
    if not table:
        raise UsageError(
            f"{where} has no `Verify:`, `Scope:` or other known line. Is it the right file?"
        )
    values = {key: re.sub(r"(?s)^`([^`]*)`$", r"\1", value) for key, value in table.items()}
    for key in values.keys() & _COMMANDS:
        if '"' not in values[key] and "'" not in values[key]:  # an editor curled the quotes
            values[key] = values[key].translate(str.maketrans("“”‘’", "\"\"''"))
    if values.get("guard", "").lower() in ("none", "n/a", "-"):
        del values["guard"]
    return {key: value for key, value in values.items() if value}


def _key(word: str) -> str:
    key = re.sub(r"[\s-]+", "_", word.strip().lower())
    return _ALIASES.get(key, key)


def tidy(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Turn keys and values as people type them into those of `Config`."""
    clean: dict[str, Any] = {}
    _require_shallow(table)
    for word, value in table.items():
        if (key := _key(word)) not in _KEYS:
            raise UsageError(f"Unknown key {word!r} in {where}. {suggest(key, _KEYS)}")
        if key in clean:
            raise UsageError(f"{word!r} is given twice in {where}. Keep one.")
        require_short(key, str(value))
        clean[key] = _value(key, value, where)
    metric = clean.get("metric")
    if isinstance(metric, str) and (said := re.search(_DIRECTED, metric, re.I)):
        rest = (metric[: said.start()] + metric[said.end() :]).strip()
        clean["metric"] = rest + ")" * (rest.count("(") - rest.count(")"))
        if clean.setdefault("direction", said[1].lower()) != said[1].lower():
            raise UsageError(f"The metric and the direction in {where} disagree. Correct one.")
    return clean


def _value(key: str, value: Any, where: str) -> Any:
    if key in _LISTS:
        items = value if isinstance(value, list | tuple) else [value]
        return [part for item in items for part in _split(key, str(item))]
    if key in _COUNTS and re.fullmatch(r"\d+\.\d+", str(value).strip()):  # 1.000 is no 1
        raise UsageError(f"{key} in {where} is a count. Write it with no point, such as 1000.")
    if not isinstance(value, str) or key in _COMMANDS:
        return value
    word = value.strip().lower()
    if key in _LIMITS and word in ("unlimited", "none", "infinite", "forever"):
        return None
    fractional = key in {*_LIMITS, *_DURATIONS, "min_gain"} - _COUNTS
    if fractional and re.fullmatch(r"[-+]?\d+,\d+ ?[a-z]*", word):  # 1,250 has two readings
        raise UsageError(
            f"{key} = {value!r} in {where} has a comma. Write decimals with a point and thousands "
            "with no mark, such as 1.25 or 1250."
        )
    if key in _LIMITS and re.fullmatch(r"\$?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", word):
        value = word = word.replace(",", "")
    if key == "direction":
        word = word.removesuffix(".")
        if re.fullmatch(r"(higher|high|up|max(imi[sz]e)?)([ _-](is[ _-])?better)?", word):
            return "higher"
        if re.fullmatch(r"(lower|low|down|min(imi[sz]e)?)([ _-](is[ _-])?better)?", word):
            return "lower"
        raise UsageError(f"The direction {value!r} in {where} is unclear. Write higher or lower.")
    if key in _DURATIONS:
        bare = re.search(r"\d\s+\d|[a-z]\s*[\d.]+$", word)  # `1 500` and `1h 30` lack a unit
        if len(word) > 40 or bare or not re.fullmatch(rf"(?:(?>{_AMOUNT}))+", word):
            raise UsageError(f"{key} = {value!r} in {where} is no duration. Write 90s, 30m or 8h.")
        return sum(float(size) * _UNITS[unit[:1]] for size, unit in re.findall(_AMOUNT, word))
    if isinstance(getattr(Config(), key), bool):
        return {"yes": True, "on": True, "no": False, "off": False}.get(word, word)
    return word.lstrip("$") if key == "max_cost" else value.strip()


def _split(key: str, text: str) -> list[str]:
    if key in ("directions", "bounds"):
        return [line for line in text.split("\n") if line]
    parts = re.split(r"[,;\n](?![^{}]{0,1000}+\})", text)
    parts = [re.sub(r"^[-*]\s+", "", part.strip()).strip("`\"'") for part in parts]
    return [it for part in parts if part for it in (_braces(part) if key in _PATHS else [part])]


def _braces(glob: str) -> list[str]:
    """`*.{js,ts}` as two globs."""
    globs = [glob]
    for _ in range(3):
        found = [(it, re.search(r"\{([^{}]*,[^{}]*)\}", it)) for it in globs[:100]]
        globs = [
            it[: match.start()] + choice.strip() + it[match.end() :] if match else it
            for it, match in found
            for choice in (match[1].split(",") if match else [""])
        ]
    return globs


def assignments(items: Iterable[str]) -> dict[str, Any]:
    """`--set KEY=VALUE` as a table. `race.level=0.9` is short for `settings.race.level=0.9`."""
    table: dict[str, Any] = {}
    for item in items:
        name, equals, text = item.partition("=")
        if not equals:
            raise UsageError(f"--set {item} has no value. Write --set KEY=VALUE.")
        path = name.strip().split(".")
        if len(path) > 1 and path[0] not in _KEYS:
            path.insert(0, "settings")
        value: Any = text
        if len(path) > 1 or text.startswith("[") and _key(path[0]) in _LISTS:
            try:
                value = _toml(f"value = {text}")["value"]
            except ValueError:
                value = text  # a bare word
        for part in reversed(path):
            value = {part: value}
        _require_shallow(value)
        table = overlay(table, value)
    return table
