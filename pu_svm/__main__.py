import sys

from pu_svm._cli.main import main

sys.exit(main())
