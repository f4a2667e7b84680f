import sys

from pu_svm._app.cli.main import main

sys.exit(main())
