"""Whole applications with plug-ins: silent as they ship, and an error with one library removed.

The judge is glibc, which is asked to bind one plug-in in its host without running either.
"""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

import symsim
from symsim import System
from tests.real.installs import CACHE, conda, debian, npm
from tests.support.tools import need, run

SOURCES = {"debian": debian, "conda": conda, "npm": npm}


@dataclass
class Application:
    """``plug_ins`` are opened in order, and the last needs ``removed``. All three are patterns."""

    source: str
    packages: str
    host: str
    plug_ins: str
    removed: str
    real_clash: str | None = None  # a name that two of its files do define differently


APPLICATIONS = {
    "nginx": Application(
        "debian",
        "nginx libnginx-mod-stream-geoip libnginx-mod-http-perl",
        "sbin/nginx",
        "ngx_stream_module.so ngx_stream_geoip_module.so",
        "ngx_stream_module.so",
    ),
    "apache": Application("debian", "apache2-bin", "sbin/apache2", "mod_lua.so", "liblua5.3.so*"),
    "postgresql": Application(
        "debian",
        "postgresql-15 postgresql-15-pllua",
        "bin/postgres",
        "pllua.so",
        "liblua5*.so*",
        "lo_read",
    ),
    "php": Application(
        "debian", "php-cli php-mbstring php-mysql php-zip", "bin/php8*", "zip.so", "libzip.so*"
    ),
    "weechat": Application(
        "debian",
        "weechat-curses weechat-plugins weechat-lua",
        "bin/weechat",
        "spell.so",
        "libaspell.so*",
    ),
    "graphviz": Application(
        "conda", "graphviz", "bin/dot", "libgvplugin_neato_layout.so", "libgts*.so*"
    ),
    "openjdk": Application(
        "conda", "openjdk=21", "jvm/bin/java", "server/libjvm.so libjava.so libnio.so", "libnet.so"
    ),
    "ruby": Application("conda", "ruby", "bin/ruby", "psych.so", "libruby*.so*"),
    "sharp": Application(
        "npm",
        "sharp@0.33.5",
        "node",
        "sharp-linux-x64.node",
        "sharp-libvips-linux-x64/lib/libvips*",
    ),
    "onnxruntime": Application(
        "npm",
        "onnxruntime-node@1.20.1",
        "node",
        "linux/x64/onnxruntime_binding.node",
        "linux/x64/libonnxruntime.so*",
    ),
    # Chosen after the rules were written. docs/accuracy.md has their first score.
    "sox": Application(
        "debian", "sox libsox-fmt-mp3", "bin/sox", "libsox_fmt_mp3.so", "libmad.so*"
    ),
    "lighttpd": Application(
        "debian",
        "lighttpd lighttpd-mod-maxminddb",
        "sbin/lighttpd",
        "mod_maxminddb.so",
        "libmaxminddb.so*",
    ),
    "gstreamer": Application(
        "conda",
        "gst-plugins-base",
        "bin/gst-launch-1.0",
        "libgstopengl.so",
        "libgstgl-1.0.so*",
    ),
    "r": Application("conda", "r-base", "bin/exec/R", "modules/lapack.so", "liblapack.so*"),
    "duckdb": Application(
        "npm", "@duckdb/node-bindings-linux-x64", "node", "duckdb.node", "libduckdb.so"
    ),
}


def find(tree, pattern):
    return min(path for path in tree.rglob(pattern) if not path.is_dir())


def environment_for(application, tree):
    """An unpacked Debian tree needs the search path that installing it would give it."""
    if application.source != "debian":
        return {"PATH": os.environ["PATH"]}
    folders = [tree / top / name for top in ("usr", "") for name in ("lib/x86_64-linux-gnu", "lib")]
    return {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": ":".join(map(str, folders))}


def complaints(host, plug_ins, env):
    """Return what glibc cannot find or bind."""
    tracing = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1"}
    preload = {"LD_PRELOAD": ":".join(str(path) for path in plug_ins if path.exists())}
    done = run(host, check=False, env={**env, **tracing, **preload})
    return re.findall(
        r"(?m)^.*(?:not found|undefined symbol|error while).*$", done.stdout + done.stderr
    )


@pytest.fixture(params=APPLICATIONS)
def application(request):
    return APPLICATIONS[request.param]


@pytest.fixture
def tree(application):
    """A copy that shares its files with the cache, so that one can be removed."""
    original = SOURCES[application.source](*application.packages.split())
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield shutil.copytree(original, Path(folder, "tree"), symlinks=True, copy_function=os.link)


def test_it_is_silent_until_a_library_is_removed(application, tree):
    env = environment_for(application, tree)
    host = need("node") if application.host == "node" else find(tree, application.host)
    plug_ins = [find(tree, pattern) for pattern in application.plug_ins.split()]
    assert complaints(host, plug_ins, env) == []

    healthy = symsim.check(tree, system=System(env=env))

    for path in list(tree.rglob(application.removed)):
        path.unlink()
    assert complaints(host, plug_ins, env)

    broken = symsim.check(tree, system=System(env=env))

    errors = [finding for finding in broken.findings if finding.severity == "error"]
    blamed = {os.path.realpath(path) for finding in errors for path in finding.paths}
    assert os.path.realpath(plug_ins[-1]) in blamed, f"a silent miss:\n{broken}"
    alarms = [each for each in healthy.findings if application.real_clash not in each.symbols]
    assert not alarms, f"a false alarm:\n{healthy}"
