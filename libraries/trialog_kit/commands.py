"""The parts of the command line that a plugin's command may use."""

from .config.files import read_config as read_config
from .terminal.arguments import JsonOption as JsonOption
from .terminal.arguments import StudyArgument as StudyArgument
from .terminal.arguments import StudyOption as StudyOption
from .terminal.arguments import YesOption as YesOption
from .terminal.arguments import open_study as open_study
from .terminal.consent import ask_to_run as ask_to_run
from .terminal.flags import given as given
from .terminal.flags import with_flags as with_flags
from .terminal.output import plain as plain
from .terminal.output import print_json as print_json
from .terminal.progress import drive_and_report as drive_and_report
