from trialog_kit.frame import *  # noqa: F403
