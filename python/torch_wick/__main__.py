"""`python -m torch_wick build` compiles the glue ahead of its first use, and prints its path."""

import argparse

from . import _glue

parser = argparse.ArgumentParser(prog="python -m torch_wick", description=__doc__)
parser.add_argument("command", choices=["build"])
parser.parse_args()
print(_glue.build())
