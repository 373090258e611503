import sys

from pilot.config.cli import main

if __name__ == "__main__":
    sys.exit(main())
