import sys

from offload_nb.cli import main

sys.exit(main())
