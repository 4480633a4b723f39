"""Copies what `needs --files` lists into an empty root, and runs a program there."""

import os

from tests.support.cli import symsim_cli
from tests.support.tools import need, run


def copy_needed(root, *words):
    listed = symsim_cli("needs", "--files", "--clean-env", *words)
    assert listed.code == 0, listed.err
    root.mkdir()
    run("sh", "-c", 'tar -c --no-recursion -T - | tar -x -C "$0"', root, input=listed.out)
    return listed.out.splitlines()


def run_in(root, *command):
    user = [] if os.geteuid() == 0 else [need("unshare"), "-r"]
    return run(*user, need("chroot", "/usr/sbin/chroot"), root, *command, check=False)
