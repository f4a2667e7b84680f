"""`python -m pu_svm` is the command `pu-svm`."""

import sys

from pu_svm._app.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
