#!/usr/bin/env python
"""The `traitmark` command, for use in a checkout."""

from grading.cli import main

if __name__ == "__main__":
    main()
