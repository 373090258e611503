#!/usr/bin/env python3
"""The same entry point as the installed `pilot` command."""

import sys

from pilot.config.cli import main

if __name__ == "__main__":
    sys.exit(main())
