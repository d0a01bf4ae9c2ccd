from trialog_testing import *  # noqa: F403
