from trialog_kit import *  # noqa: F403
