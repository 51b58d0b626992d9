"""Turns a pickled frame, or a frame in an R package, into CSV: to_csv.py SOURCE TARGET

It runs in a process of its own, so that the project's environment needs no pandas.
"""

import sys
import warnings
import zlib
from pathlib import Path

import pandas
import rdata


def read_r_package(database, name):
    """An .rdb file holds objects one after another, each a length and then its zlib stream."""
    start, size = rdata.read_rds(database.with_suffix(".rdx"))["variables"][name]
    serialized = zlib.decompress(database.read_bytes()[start + 4 : start + size])
    with warnings.catch_warnings(action="ignore"):  # that R's times are left as numbers
        return rdata.conversion.convert(rdata.parser.parse_data(serialized, extension=".rds"))


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    if source.suffix == ".rdb":
        frame = read_r_package(source, target.stem)
    else:
        frame = pandas.read_pickle(source, compression="xz")
    frame.to_csv(partial := target.with_suffix(".partial"), index=False)
    partial.rename(target)
