"""Archives and packages as targets."""

import os
import random
import tempfile

import pytest

import symsim
from symsim._fs import archive as wheel_files
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.images import Link
from tests.support.mutation import mutate
from tests.support.tools import need, run

ENDINGS = ["zip", "nupkg", "tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "conda", "deb"]
CLEAN = symsim.System(cwd="/")


def release(built, library="lib"):
    return {
        "opt/bin/app": (built / "bin/app").read_bytes(),
        "opt/lib/libwork.so.1.0": (built / library / "libwork.so.1.0").read_bytes(),
        "opt/lib/libwork.so.1": Link("libwork.so.1.0"),
    }


def packed(shop, file, entries, **metadata):
    return shop.write(file, pack(file, entries, **metadata))


def check(*paths):
    return symsim.check(*paths, system=CLEAN)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "tmp/inner").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp/inner"))
    return tmp_path / "tmp"


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_archive_is_judged_as_it_would_be_unpacked(shop, built, scratch, ending):
    good = packed(shop, f"good.{ending}", release(built))
    bad = packed(shop, f"bad.{ending}", release(built, "other"))
    report = check(good)
    assert rules(report) == [] and f"{good}/opt/bin/app" in report.checked
    finding = only(check(bad), "unresolved-symbol")
    assert (finding.paths[0], finding.symbols) == (f"{bad}/opt/bin/app", ("work",))
    assert [need.name for need in symsim.needs(good).libraries if "work" in need.name] == []
    assert [path.name for path in scratch.rglob("*")] == ["inner"]


def test_the_loader_agrees_on_what_the_real_tools_pack(shop, built):
    for folder in ("bin", "lib"):
        run("cp", "-a", built / folder, shop.write("tree/opt/README", "").parent)
    (shop / "tree/opt/bin/plain").unlink()
    fields = "Package: app\nVersion: 1\nArchitecture: amd64\nMaintainer: a\nDescription: b\n"
    shop.write("tree/DEBIAN/control", fields)
    for library in ("libwork.so.1.0", None):
        run(need("dpkg-deb"), "--build", shop / "tree", shop / "app.deb")
        run("tar", "czf", shop / "app.tgz", "-C", shop / "tree", ".")
        starts = run(shop / "tree/opt/bin/app", check=False).returncode == 0
        assert check(shop / "app.deb").ok == check(shop / "app.tgz").ok == starts == bool(library)
        for each in (shop / "tree/opt/lib").iterdir():
            each.unlink()


def test_a_windows_build_in_a_zip_is_one_folder(win):
    library = win.import_library("lib++.dll", "f")
    app = win.exe("app.exe", "int main() { return 0; }", "/include:f", needs=[library]).read_bytes()
    dll = win.dll("lib++.dll", "EXPORT void f() {}").read_bytes()
    assert rules(check(packed(win, "a.zip", {"x\\app.exe": app, "x\\LIB++.DLL": dll}))) == []
    assert rules(check(packed(win, "a.nupkg", {"app.exe": app, "lib%2B%2B.dll": dll}))) == []
    assert rules(check(packed(win, "b.zip", {"app.exe": app}))) == ["missing-library"]


@pytest.mark.parametrize(
    ("ending", "program", "folder"), [("deb", "plain", "usr/lib"), ("conda", "app", "lib")]
)
def test_packages_are_installed_together_or_left_to_a_dependency(
    shop, built, ending, program, folder
):
    app = {"bin/app": (built / "bin" / program).read_bytes()}
    user = packed(shop, f"app.{ending}", app, name="app", depends=["libwork1 >=1"])
    alone = check(user)
    assert alone.ok and any("libwork.so.1 would come" in line for line in alone.assumptions)
    for build, found in (("lib", []), ("other", ["unresolved-symbol"])):
        files = {f"{folder}/libwork.so.1": (built / build / "libwork.so.1.0").read_bytes()}
        assert (
            rules(check(user, packed(shop, f"{build}.{ending}", files, name="libwork1"))) == found
        )
    undeclared = packed(shop, f"app.{ending}", app, depends=["libc6", "libgcc"])
    assert rules(check(undeclared)) == ["missing-library"]


def test_the_archives_of_a_folder_are_opened_but_not_one_deep_among_binaries(shop, built):
    inner = pack("a.tar.gz", release(built, "other"))
    packed(shop, "dist/artifact.zip", {"a.tar.gz": inner})
    assert rules(check(shop / "dist")) == ["unresolved-symbol"]
    shop.write("dist/libnew.so", (built / "libnew.so").read_bytes())
    assert rules(check(shop / "dist")) == ["unresolved-symbol"]

    (shop / "dist/artifact.zip").unlink()
    data = packed(shop, "dist/share/samples.zip", {"a.tar.gz": inner})
    report = check(shop / "dist")
    assert report.ok and [each.path for each in report.skipped] == [str(data)]


@pytest.mark.parametrize("folder", ["dist", "dist/linux"])
def test_no_release_in_a_folder_of_releases_is_passed_over(shop, built, folder):
    packed(shop, "dist/other/a.tar.gz", release(built))
    closed = shop.write(f"{folder}/a.rpm", b"\xed\xab\xee\xdb" + bytes(200))
    report = check(shop / "dist")
    assert report.verdict == "incomplete"
    assert [each.path for each in report.skipped] == [str(closed)]
    assert symsim_cli("needs", shop / "dist").code == 3

    shop.write(f"{folder}/a.vsix", pack("a.zip", release(built, "other")))
    assert rules(check(shop / "dist")) == ["unresolved-symbol"]


def test_an_archive_too_deep_to_open_is_no_pass_beside_a_sound_library(shop, built):
    sound = (built / "libnew.so").read_bytes()
    inner = pack("b.zip", {"libnew.so": sound, "c.zip": pack("c.zip", release(built, "other"))})
    assert check(packed(shop, "a.zip", {"b.zip": inner})).verdict == "incomplete"


def test_an_archive_with_no_native_code_is_no_pass(shop):
    result = symsim_cli("check", packed(shop, "docs.zip", {"README": b"text"}))
    assert result.code == 2 and "no native code" in result.err


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_truncated_archive_is_refused(shop, built, ending):
    data = pack(f"a.{ending}", release(built))
    between_members = data.index(b"opt/lib/") if ending == "tar" else len(data) - 5
    for size in (0, 30, len(data) // 2, between_members):
        path = shop.write(f"a.{ending}", data[:size])
        for command in ("check", "needs"):
            result = symsim_cli(command, path)
            assert result.code == 2 and str(path) in result.err, (size, result)


@pytest.mark.parametrize("ending", ["zip", "tar.gz", "conda", "deb"])
@pytest.mark.parametrize("how", ["dots", "absolute", "link", "behind-link"])
def test_names_that_lead_outside_are_refused(shop, built, scratch, ending, how):
    code = (built / "libnew.so").read_bytes()
    entries = {
        "dots": {"a/../../libx.so": code},
        "absolute": {f"{scratch}/libx.so": code},
        "link": {"libx.so": Link("../libx.so")},
        "behind-link": {"a": Link(str(scratch)), "a/libx.so": code},
    }[how]
    result = symsim_cli("check", packed(shop, f"a.{ending}", release(built) | entries))
    assert result.code == 2 and "outside the archive" in result.err
    assert [path.name for path in scratch.rglob("*")] == ["inner"]


@pytest.mark.parametrize("ending", ["zip", "tar.gz", "deb"])
def test_the_limits_are_those_of_wheels(shop, built, monkeypatch, ending):
    monkeypatch.setattr(wheel_files, "MAX_UNPACKED_SIZE", 20_000)
    with pytest.raises(symsim.SymsimError, match="over the limit of 20,000"):
        check(packed(shop, f"a.{ending}", release(built)))


def test_a_loop_of_links_is_a_missing_library(shop, built):
    entries = release(built) | {"opt/lib/libwork.so.1.0": Link("libwork.so.1")}
    assert "missing-library" in rules(check(packed(shop, "a.tar", entries)))


@pytest.mark.parametrize("ending", ["zip", "tar", "conda", "deb"])
def test_fuzz_gives_a_report_or_a_clear_error(shop, ending):
    data = pack(f"a.{ending}", {"a/libx.so": b"\x7fELF", "liby.so": Link("a/libx.so")})[:3072]
    dice, refused = random.Random(ending), 0
    for _ in range(int(os.environ.get("SYMSIM_FUZZ_INPUTS", 60))):
        try:
            assert not check(shop.write(f"a.{ending}", mutate(data, dice))).ok
        except symsim.SymsimError:
            refused += 1
    assert refused


def test_a_host_may_be_a_member(shop):
    plug_in = shop.library("plug.so", "int hook(void); int f(void) { return hook(); }")
    entries = {
        "plug.so": plug_in.read_bytes(),
        "with": shop.program("with", "int hook(void) {} int main() {}", "-rdynamic").read_bytes(),
        "without": shop.program("without").read_bytes(),
    }
    archive = packed(shop, "a.zip", entries)
    assert symsim.check(archive, host=archive / "with", system=CLEAN).ok
    assert not symsim.check(archive, host=archive / "without", system=CLEAN).ok


def test_a_python_package_s_launchers_for_other_machines_do_not_fail_a_conda_prefix(win):
    source = "EXPORT int run(void) { return 0; }"
    narrow = win.dll("x86/runtime.dll", source, machine="i686")
    main = "IMPORT int run(void); int main(void) { return run(); }"
    launcher = win.exe("cli-32.exe", main, needs=[narrow], machine="i686").read_bytes()
    tools = {"site-packages/tools/cli-32.exe": launcher}
    tools["site-packages/tools/cli-64.exe"] = win.exe("cli-64.exe").read_bytes()
    runtime = {"runtime.dll": win.dll("runtime.dll", source).read_bytes()}
    packages = (
        packed(win, "tools.conda", tools, name="tools"),
        packed(win, "runtime.conda", runtime, name="runtime"),
    )
    assert check(*packages).ok
