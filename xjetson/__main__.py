import sys

from xjetson.cli.main import main

sys.exit(main())
