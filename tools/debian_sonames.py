"""Prints symsim/_packages/debian_sonames.txt, from a Debian release's Contents-amd64.gz.

Usage: python tools/debian_sonames.py Contents-amd64.gz "Debian 12"
Any Debian mirror has that file, in dists/RELEASE/main.
"""

import gzip
import re
import sys

# BLAS and LAPACK reach a default folder through update-alternatives.
FOLDER = r"(?:usr/)?lib/(?:x86_64-linux-gnu/(?:blas/|lapack/)?)?"
LIBRARY = re.compile(FOLDER + r"(lib[\w+.-]+\.so(?:\.[\w.]+)?) +(\S+)$")


def read_owners(path):
    """Return the packages that have each file in a default folder of the loader."""
    owners = {}
    with gzip.open(path, "rt", errors="replace") as lines:
        for match in filter(None, map(LIBRARY.match, lines)):
            packages = [entry.rpartition("/")[2] for entry in match[2].split(",")]
            owners.setdefault(match[1], []).extend(p for p in packages if not p.endswith("-dev"))
    return {name: packages for name, packages in owners.items() if packages}


def is_spelled_out(name, owners):
    """Tell libz.so.1.2.13, which nothing asks for, by the shorter link beside it."""
    shorter = (name[: dot.start()] for dot in re.finditer(r"(?<=\d)\.(?=\d)", name))
    return any(".so." in each and owners.get(each) == owners[name] for each in shorter)


def main(path, release):
    """Print the table."""
    owners, table = read_owners(path), {}
    for name in sorted(name for name in owners if not is_spelled_out(name, owners)):
        table.setdefault(min(owners[name], key=lambda p: (len(p), p)), []).append(name)
    print(
        f"# Each package, and its libraries. From the Debian project's Contents index of {release}"
    )
    print("# (main, amd64), by tools/debian_sonames.py. Of rivals, the shortest name is kept.")
    for package, names in sorted(table.items()):
        print(package, *names)


if __name__ == "__main__":
    main(*sys.argv[1:])
