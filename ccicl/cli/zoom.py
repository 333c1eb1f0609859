"""`ccicl zoom`"""

import argparse

from ccicl.zoom import zoom


def run(options: argparse.Namespace) -> None:
    zoom(options.data, options.out)
