"""The core's commands, and how `trialog --help` groups those that come with Trialog."""

#: The module of each. No plugin can take one of these names.
CORE = {
    name: module
    for module, names in {
        "driving": "run resume stop steer",
        "status": "status",
        "reading": "log show tree search",
        "history": "events replay",
        "upkeep": "apply audit",
        "forking": "fork",
        "setup": "init doctor",
    }.items()
    for name in names.split()
}

PANELS = {
    name: panel
    for panel, names in {
        "Start here": "demo run status log apply",
        "Steer a study": "resume stop steer confirm ablate",
        "Look at the record": "up show tree search report events replay audit",
        "Workflows": "auto plan fix debug regression security scenario probe predict reason "
        "improve learn evals ship paper",
        "Work beside an agent": "session exp mcp skill playbook",
        "Share": "push pull fork reproduce redact import export",
        "Set up and tidy up": "init doctor metric screen plugins gc",
    }.items()
    for name in names.split()
}
OTHERS = "From other plugins"
