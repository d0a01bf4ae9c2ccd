"""The parts of the command line that a plugin's command may use."""

from trialog_cli.common import JsonOption as JsonOption
from trialog_cli.common import StudyArgument as StudyArgument
from trialog_cli.common import StudyOption as StudyOption
from trialog_cli.common import open_study as open_study
from trialog_cli.common import plain as plain
from trialog_cli.common import print_json as print_json
from trialog_cli.files import read_config as read_config
from trialog_cli.forking import YesOption as YesOption
from trialog_cli.forking import ask_to_run as ask_to_run
from trialog_cli.options import given as given
from trialog_cli.options import with_flags as with_flags
from trialog_cli.progress import drive_and_report as drive_and_report
