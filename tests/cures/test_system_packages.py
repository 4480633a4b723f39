"""Causes and commands in conda's and dpkg's terms, in miniature. tests/real runs the commands."""

import gzip
import hashlib
import itertools
import json
import shlex
from pathlib import Path

import lz4.frame
import pytest

import symsim
from symsim._model.shell import quote_command
from symsim._packages import conda, dpkg
from tests.cures.wheelhouse import first_command, first_line
from tests.support.running import really
from tests.support.tools import need, run

APT = "apt-get install -y --no-remove --no-install-recommends"
UPDATE = "sh -c apt-get update &&"
USES = "extern int {0}; int main(void) {{ return {0}; }}"


class Prefix:
    """A conda environment with a program, ``app``, that needs libw."""

    def __init__(self, shop, depends=(), soname="libw.so.1"):
        self.shop, self.folder = shop, shop / "env"
        needs = [shop.library(f"build/{soname}", "int work;")]
        self.app = shop.program(
            "env/bin/app", USES.format("work"), needs=needs, rpath="$ORIGIN/../lib"
        )
        self.record("app", "1.0", self.app, depends=depends)

    def record(self, name, version, path, **fields):
        relative, data = str(path.relative_to(self.folder)), path.read_bytes()
        entry = {
            "_path": relative,
            "sha256": hashlib.sha256(data).hexdigest(),
            "size_in_bytes": len(data),
        }
        fields |= {"channel": "conda-forge", "files": [relative], "paths_data": {"paths": [entry]}}
        self.shop.write(f"env/conda-meta/{name}-{version}-h0_0.json", json.dumps(fields))

    def library(self, name, version, source, soname="libw.so.1"):
        self.record(name, version, self.shop.library(f"env/lib/{soname}", source))

    def history(self, *revisions):
        text = "".join(
            f"==> 2025-01-0{n} 10:00:00 <==\n# cmd: /opt/bin/mamba install x\n"
            + "".join(f"{line[0]}conda-forge/linux-64::{line[1:]}-h0_0\n" for line in lines.split())
            for n, lines in enumerate(revisions, 1)
        )
        self.shop.write("env/conda-meta/history", text)

    def check(self):
        assert really(self.app).returncode != 0
        return symsim.check(self.app, system=symsim.System())

    def command(self, tool, *words):
        source = ["--override-channels", "-c", "conda-forge"]
        *options, spec = words
        return [tool, "install", "-y", "-p", str(self.folder), *source, *options, "--no-deps", spec]


def test_two_conda_packages_own_one_file(shop):
    prefix = Prefix(shop)
    prefix.library("libw", "3.46", "int work;")
    prefix.library("w", "3.32", "int play;")

    report = prefix.check()

    assert first_line(report) == "w 3.32 has overwritten the libw.so.1 of libw 3.46"
    assert first_command(report).command == prefix.command(
        "conda", "--force-reinstall", "libw=3.46=h0_0"
    )


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_conda_requirement_is_unmet_or_absent(shop, is_installed):
    prefix = Prefix(shop, depends=["__glibc >=2.17", "libw >=4.4.0,<4.5.0a0"])
    if is_installed:
        prefix.library("libw", "4.5.0", "int work;", soname="libw.so.2")

    report = prefix.check()

    said = "was built for an older libw than 4.5.0" if is_installed else "is installed without libw"
    assert first_line(report) == f"app 1.0 {said}"
    assert first_command(report).command == prefix.command("conda", "libw>=4.4.0,<4.5.0a0")


def test_a_changed_file_is_the_cause_if_its_package_meets_the_requirement(shop):
    prefix = Prefix(shop, depends=["libw >=2"])
    prefix.library("libw", "2.0", "int work;")
    shop.library("env/lib/libw.so.1", "int work_2;")
    prefix.history("+libw-1.0 +app-1.0", "-libw-1.0 +libw-2.0")

    assert first_line(prefix.check()) == "libw.so.1 has changed since libw 2.0 was installed"


@pytest.mark.parametrize("mark", ["conda-meta/history", "pyvenv.cfg"])
def test_an_environment_borrows_nothing_from_the_next(shop, mark):
    prefix = Prefix(shop)
    shop.write(f"other/{mark}", "")
    shop.library("other/lib/libw.so.1", "int work;")
    (shop / "build/libw.so.1").unlink()

    assert "other/lib" not in str(symsim.check(prefix.app, system=symsim.System(cwd=shop.folder)))


def test_an_unmet_requirement_is_blamed_and_not_the_stranger_that_stands_in(shop):
    prefix = Prefix(shop, depends=["libw <2"])
    prefix.library("libw", "2.0", "int work;", soname="libw.so.2")
    system = symsim.System(env={"LD_LIBRARY_PATH": shop.library("system/libw.so.1").parent})
    shop.library("system/libw.so.1", "int work_2;")

    assert "app 1.0 requires libw <2" in str(symsim.check(prefix.app, system=system))


def test_a_conda_package_that_was_split_is_upgraded_with_its_successor(shop):
    prefix = Prefix(shop)
    prefix.library("libstdcxx-ng", "9.5.0", "int work;", soname="libw.so.0")

    specs = first_command(prefix.check()).command[-2:]

    assert specs == ["libstdcxx-ng>9.5.0", "libstdcxx>9.5.0"]


def test_conda_s_history_names_what_has_changed_since_the_importer_came(shop):
    prefix = Prefix(shop, depends=["mkl"])
    prefix.library("mkl", "2024.1", "int other;")

    prefix.history("+mkl-2024.0 +app-1.0", "-mkl-2024.0 +mkl-2024.1", "+jq-1.7")
    assert (
        first_line(prefix.check())
        == "app 1.0 does not fit mkl 2024.1, which conda has just changed"
    )
    assert first_command(prefix.check()).command == prefix.command("mamba", "mkl=2024.0")
    prefix.history("+mkl-2024.0", "-mkl-2024.0 +mkl-2024.1", "+app-1.0")
    assert "just changed" not in str(prefix.check())


@pytest.mark.parametrize("junk", ["", "[]", '{"depends": 3, "paths_data": [], "channel": null}'])
def test_a_damaged_conda_record_costs_only_the_advice(shop, junk):
    prefix = Prefix(shop)
    prefix.library("libw", "1", "int play;")
    shop.write(
        "env/conda-meta/libw-1-h0_0.json", junk[:-1] + ', "files": ["lib/libw.so.1"]' + junk[-1:]
    )
    shop.write("env/conda-meta/history", "==> <==\n-\n+a::\n==> x")

    assert [finding.rule for finding in prefix.check().findings] == ["unresolved-symbol"]


def test_conda_s_order_of_versions():
    ordered = [
        "0.4",
        "0.5a1",
        "0.5",
        "1.1dev1",
        "1.1a1",
        "1.1.0rc1",
        "1.1",
        "1.1post1",
        "9e",
        "10a",
        "1!0.4",
    ]

    assert all(
        conda.compare(a, b) < 0 < conda.compare(b, a) for a, b in itertools.combinations(ordered, 2)
    )
    assert conda.compare("1.1", "1.1.0") == 0


def test_debian_s_order_of_versions_is_dpkg_s():
    versions = [
        "1.0",
        "1.0-1",
        "1.0~rc1-1",
        "1:0.9",
        "1.0+dfsg-1",
        "1.0a",
        "1.10",
        "1.9-2~bpo12+1",
        "1.9-2",
    ]

    for a, b in itertools.combinations(versions, 2):
        is_less = run(need("dpkg"), "--compare-versions", a, "lt", b, check=False).returncode == 0
        assert (dpkg._compare(a, b) < 0) == is_less, (a, b)


def debian(shop, *sonames, release="ID=debian"):
    """Return a function that checks a program in a root, which needs these libraries."""
    needs = [
        shop.library(f"build/lib{n}.so", "int work;", soname=name) for n, name in enumerate(sonames)
    ]
    app = shop.program("root/usr/bin/app", USES.format("work"), needs=needs)
    for module in symsim.load("/bin/true").modules[1:]:
        shop.write(f"root{module.path}", Path(module.real_path).read_bytes())
    shop.write("root/etc/os-release", release)
    return lambda: symsim.check(app, system=symsim.System(root=shop / "root"))


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("ID=debian", f"{UPDATE} {APT} libgl1 libmariadb3"),
        ("ID=ubuntu\nID_LIKE=debian", f"{UPDATE} {APT} libgl1 libmariadb3"),
        (
            'ID="rocky"\nID_LIKE="rhel centos"',
            "dnf install -y libGL.so.1()(64bit) libmariadb.so.3()(64bit)",
        ),
        (
            "ID=opensuse-leap\nID_LIKE=suse",
            "zypper install -y libGL.so.1()(64bit) libmariadb.so.3()(64bit)",
        ),
        ("ID=alpine", "apk add so:libGL.so.1 so:libmariadb.so.3"),
        ("ID=nixos", None),
    ],
)
def test_one_command_of_the_target_s_package_manager_installs_all_that_is_missing(
    shop, release, expected
):
    findings = debian(shop, "libGL.so.1", "libmariadb.so.3", "--force", release=release)().findings

    commands = [fix.command and " ".join(fix.command) for each in findings for fix in each.fixes]
    assert [command for command in commands if command] == [expected] * bool(expected)
    assert all(name in findings[0].message for name in ("libGL.so.1", "libmariadb.so.3", "--force"))


def test_the_machine_s_own_indexes_outrank_the_table(shop):
    check = debian(shop, "libssl.so.3", "libnew2.so.7", "libmariadb.so.3", "libodd.so.1")
    lists = "root/var/lib/apt/lists/mirror_dists_next_main"
    packages = "".join(
        f"Package: {n}\nVersion: 1\n\n" for n in ("libssl3t64", "libssl3-x", "libnew2-7")
    )
    contents = "usr/lib/x86_64-linux-gnu/libodd.so.1   libs/oddities-dev,main/libs/oddities\n"
    contents += "usr/lib/own/libodd.so.1 x/y"

    shop.write(f"{lists}_binary-amd64_Packages.lz4", lz4.frame.compress(packages.encode()))
    shop.write(f"{lists}_binary-i386_Packages.xz", "damaged")
    assert first_command(check()).command == [*APT.split(), "libssl3t64", "libnew2-7"]
    shop.write(f"{lists}_Contents-amd64.gz", gzip.compress(contents.encode()))
    assert first_command(check()).command == [*APT.split(), "libssl3t64", "libnew2-7", "oddities"]


@pytest.mark.parametrize(
    ("state", "headline", "words"),
    [
        ("absent", "app 1-1 is installed without libw1", ["libw1"]),
        ("old", "app 1-1 was built for a newer libw1 than 2.0~rc1-1", ["libw1"]),
        (
            "changed",
            "libw.so.1 has changed since libw1 2.0-1 was installed",
            ["--reinstall", "libw1"],
        ),
        ("lost", "libw1 2.0-1 has lost its libw.so.1", ["--reinstall", "libw1"]),
    ],
)
def test_causes_in_dpkg_s_terms(shop, state, headline, words):
    check, path = debian(shop, "libw.so.1"), "/usr/lib/libw.so.1"
    status = "Package: app\nStatus: install ok installed\nVersion: 1-1\n"
    status += "Depends: libw1 (>= 2.0) | libv, mta\n\n"
    status += "Package: exim\nStatus: install ok installed\nVersion: 4\nProvides: mta\n\n"
    shop.write("root/var/lib/dpkg/info/app.list", "/usr/bin/app\n")
    if state != "absent":
        status += "Package: libw1\nStatus: install ok installed\n"
        status += f"Version: 2.0{'~rc1' * (state == 'old')}-1\n"
        digest = hashlib.md5(shop.library(f"root{path}", "int play;").read_bytes()).hexdigest()
        shop.write("root/var/lib/dpkg/info/libw1:amd64.list", f"{path}\n")
        shop.write("root/var/lib/dpkg/info/libw1:amd64.md5sums", f"{digest}  {path[1:]}\n")
    shop.write("root/var/lib/dpkg/status", status)
    if state == "changed":
        shop.library(f"root{path}", "int rest;")
    if state == "lost":
        (shop / f"root{path}").unlink()

    assert first_line(check()) == headline
    assert " ".join(first_command(check()).command) == " ".join([UPDATE, APT, *words])


def test_a_package_of_a_foreign_architecture_is_named_with_it(shop):
    check = debian(shop, "libw.so.1")
    status = "Package: dpkg\nArchitecture: arm64\nVersion: 1\n\n"
    status += "Package: app\nArchitecture: amd64\nVersion: 1\nDepends: libw1, tool\n\n"
    status += "Package: tool\nArchitecture: arm64\nMulti-Arch: foreign\nVersion: 1\n\n"
    status += "Package: libw1\nArchitecture: arm64\nVersion: 1\n\n"
    shop.write("root/var/lib/dpkg/info/app.list", "/usr/bin/app\n")
    shop.write("root/var/lib/dpkg/status", status)
    assert first_command(check()).text.endswith(f"{APT} libw1:amd64")

    shop.write(
        "root/var/lib/dpkg/status", f"{status}Package: libw1\nArchitecture: amd64\nVersion: 1"
    )
    shop.write("root/var/lib/dpkg/info/libw1:amd64.list", "/usr/lib/libw.so.1\n")
    assert first_command(check()).text.endswith(f"{APT} --reinstall libw1:amd64")


@pytest.mark.parametrize("keeper", ["acme", ":"])
def test_a_diverted_library_is_not_taken_for_a_damaged_one(shop, keeper):
    check, path = debian(shop, "libw.so.1"), "/usr/lib/libw.so.1"
    shop.library(f"root{path}", "int play;")
    shop.library(f"root{path}.distrib", "int work;", soname="libw.so.1")
    shop.write("root/var/lib/dpkg/status", "Package: libw1\nVersion: 1\n")
    shop.write("root/var/lib/dpkg/info/libw1.list", f"{path}\n")
    shop.write("root/var/lib/dpkg/info/libw1.md5sums", f"{'0' * 32}  {path[1:]}\n")
    assert "--reinstall libw1" in str(check())

    shop.write("root/var/lib/dpkg/diversions", f"{path}\n{path}.distrib\n{keeper}\n")
    assert "--reinstall" not in str(check())


@pytest.mark.parametrize(
    ("channel", "is_named"),
    [
        ("https://example.test/lab", True),
        ("https://me:madeUp@example.test/lab", False),
        ("https://example.test/t/madeUp/lab", False),
    ],
)
def test_a_conda_channel_is_kept_unless_its_address_holds_a_secret(shop, channel, is_named):
    prefix = Prefix(shop)
    library = shop.library("env/lib/libw.so.1", "int work;")
    prefix.record("libw", "1", library, url=f"{channel}/linux-64/w.conda", subdir="linux-64")
    library.unlink()

    report = prefix.check()

    (fix,) = report.findings[0].fixes
    assert (channel in fix.command) if is_named else fix.command is None
    assert "madeUp" not in report.render("json")


def test_a_pixi_project_is_changed_with_pixi(shop):
    prefix = Prefix(shop, depends=["libw >=2"])
    shop.write("env/conda-meta/pixi", "{}")
    shop.write("pixi.lock", "")
    (shop / ".pixi/envs").mkdir(parents=True)
    prefix.app = prefix.folder.rename(shop / ".pixi/envs/default") / "bin/app"

    command = first_command(prefix.check()).command

    assert command == ["pixi", "add", "--manifest-path", str(shop.folder), "libw>=2"]


def test_commands_are_quoted_for_their_shell():
    words = ["C:\\Program Files\\python.exe", "fw>=1,<2", "a==1", "it's $HOME"]

    assert shlex.split(quote_command(words)) == words
    assert quote_command(words, is_windows=True) == (
        "\"C:\\Program Files\\python.exe\" \"fw>=1,<2\" a==1 'it''s $HOME'"
    )


def test_the_programs_of_a_folder_share_one_command(shop):
    debian(shop, "libGL.so.1")
    (shop / "root/usr/bin/app").rename(shop / "root/usr/bin/viewer")
    debian(shop, "libmariadb.so.3")

    report = symsim.check("/usr/bin", system=symsim.System(root=shop / "root"))

    commands = [" ".join(finding.fixes[0].command) for finding in report.findings]
    assert commands == [f"{UPDATE} {APT} libmariadb3 libgl1"] * 2


def test_the_systems_namesake_does_not_hide_that_conda_has_lost_a_library(shop):
    own = shop.library("env/lib/libz.so.1", "int newer(void) { return 0; }")
    source = "int newer(void); int main() { return newer(); }"
    app = shop.program("env/bin/app", source, needs=[own], runpath="$ORIGIN/../lib")
    shop.write("env/conda-meta/zlib-9-0.json", json.dumps({"files": ["lib/libz.so.1"]}))
    own.unlink()
    assert "undefined symbol: newer" in run(app, check=False).stderr

    assert first_line(symsim.check(app)) == "zlib 9 has lost its libz.so.1"


def test_a_lost_file_and_the_links_to_it_are_one_finding(shop):
    prefix = Prefix(shop)
    prefix.library("libw", "1.2", "int work;", soname="libw.so.1.2")
    for name in ("libw.so", "libw.so.1"):
        (prefix.folder / "lib" / name).symlink_to("libw.so.1.2")
    (prefix.folder / "lib/libw.so.1.2").unlink()
    report = symsim.check(prefix.folder, system=symsim.System())
    assert [finding.rule for finding in report.findings] == ["missing-library"]
    assert not any(each.incomplete for each in report.skipped)


def test_two_conda_packages_own_one_link(shop):
    prefix, link = Prefix(shop), shop / "env/lib/libw.so.1"
    for name, version, source in (("libw", "3", "int work, x[999] = {1};"), ("w", "2", "")):
        link.unlink(missing_ok=True)
        link.symlink_to(shop.library(f"env/lib/libw.so.{version}.0", source).name)
        prefix.record(name, version, link)
        path = shop / f"env/conda-meta/{name}-{version}-h0_0.json"
        record = json.loads(path.read_text())
        record["files"].append(f"lib/libw.so.{version}.0")
        path.write_text(json.dumps(record))
    assert first_command(prefix.check()).command[-1] == "libw=3=h0_0"


def test_two_conda_packages_from_different_channels(shop):
    """github.com/symengine/symengine/issues/1479"""
    prefix = Prefix(shop)
    prefix.library("libw", "1.0", "int Work;")
    record = shop / "env/conda-meta/app-1.0-h0_0.json"
    record.write_text(record.read_text().replace("conda-forge", "own"))
    assert first_line(prefix.check()) == (
        "app 1.0 is from the channel own, and was not built for the libw 1.0 of conda-forge"
    )
