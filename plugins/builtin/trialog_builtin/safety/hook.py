"""Vets the tool call on stdin. Runs as a script, without Trialog: exit 0 allows and 2 denies."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    code = 2  # agents take any other failure as leave to go on
    try:
        sys.path.append(os.path.dirname(__file__))
        code = import_module("vetting.calls").main()
    except BaseException as error:
        print(f"Refused by Trialog: the call could not be checked ({error!r}).", file=sys.stderr)
    finally:
        os._exit(code)
