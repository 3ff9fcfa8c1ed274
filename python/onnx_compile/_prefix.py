"""Where the compiler is: the package holds an installed tree."""

from pathlib import Path

PREFIX = Path(__file__).parent
