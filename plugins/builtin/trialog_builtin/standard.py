"""Names the plugins that a study has whatever its configuration picks."""

import trialog


@trialog.hookimpl
def trialog_standard(config: "trialog.Config") -> dict[str, list[str]]:
    return {
        "verifier": ["scope", "size", "metric", "bounds", "guard", "holdout"],
        "preparer": ["sandbox"] if config.confine else [],
    }
