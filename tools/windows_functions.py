"""Prints symsim/_loaders/windows/functions.txt, from Microsoft's Win32 metadata.

Usage: python tools/windows_functions.py win32metadata/generation/WinSDK COMMIT
The folder is in a checkout of https://github.com/microsoft/win32metadata.
"""

import re
import sys
import textwrap
from pathlib import Path

# The source has the "minimum supported client" of each function's page. For these, the page names
# a later Windows than the first that had the function, and the table is to be a lower bound.
OLDER_THAN_STATED = re.compile(
    r"(ws2_32|mswsock)\.dll \w+ 8\.1"  # the first release for Store apps
    r"|(msi|advpack|slc|slcext)\.dll \w+ .*"
    r"|advapi32\.dll Perf\w+ 10\..*"
    r"|cfgmgr32\.dll CM_\w+_Ex[AW]? 10\..*"
    r"|ole32\.dll (CStd|Ndr)\w+ 10\..*"
)


def read_releases(folder):
    """Return the functions of each client release from Vista on. Interfaces have no DLL."""
    dlls = dict(re.findall(r"(?m)^(\w+)=(\S+)", (folder / "libMappings.rsp").read_text()))
    text = (folder / "supportedOS.rsp").read_text()
    releases = {}
    for name, release in re.findall(r'(?m)^(\w+)=SupportedOSPlatform\("windows([\d.]+)"', text):
        is_doubtful = OLDER_THAN_STATED.fullmatch(f"{dlls.get(name, '').lower()} {name} {release}")
        if name in dlls and not release.startswith("5.") and not is_doubtful:
            releases.setdefault(release.removesuffix(".6000"), set()).add(name)
    return releases


def main(folder, commit):
    """Print the table."""
    print("# The first release of Windows that has each function, by tools/windows_functions.py.")
    print(f"# From generation/WinSDK of microsoft/win32metadata, at commit {commit[:12]}.")
    print("# Copyright (c) Microsoft Corporation, under the MIT License.")
    releases = read_releases(Path(folder))
    for release in sorted(releases, key=lambda text: [*map(int, text.split("."))]):
        print(f"\n[{release}]")
        print(textwrap.fill(" ".join(sorted(releases[release])), 100))


if __name__ == "__main__":
    main(*sys.argv[1:])
