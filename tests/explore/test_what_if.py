"""A what-if gives what really installing gives, and changes nothing."""

import json
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import symsim
from tests.cures.wheelhouse import Wheelhouse
from tests.python.venvs import Venv
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.images import Link
from tests.support.macos import MacWorkshop
from tests.support.tools import run
from tests.support.windows import win  # noqa: F401
from tests.support.workshop import Workshop

USER = "extern int old_name; int main(void) { return old_name; }"


def what_if(*paths, **options):
    return symsim.System(overlay=paths, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def install(venv, *wheels):
    uv = (sys.executable, "-m", "uv", "pip", "install", "--python", venv.python)
    run(*uv, "--no-cache", "--no-index", "--no-deps", *wheels)


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    """core 1.0 and its add-on are installed. 1.1 fits, 2.0 drops a symbol, 3.0 its library."""
    house = Wheelhouse(Venv(Workshop(tmp_path_factory.mktemp("upgrade"))))
    house.releases = {
        "1.0": house.framework("core", "1.0", "old_name"),
        "1.1": house.framework("core", "1.1", "old_name", "new_name"),
        "2.0": house.framework("core", "2.0", "new_name"),
        "3.0": house.framework("core", "3.0", "old_name", soname="libcore.so.3"),
    }
    install(house.venv, house.releases["1.0"], house.add_on("addon", "1.0", core="old_name"))
    return house


@pytest.mark.parametrize(("version", "loads"), [("1.1", True), ("2.0", False), ("3.0", False)])
def test_a_wheel_gives_the_process_that_installing_it_gives(house, shop, version, loads):
    venv = Venv(shop)
    shutil.copytree(house.venv.site, venv.site, dirs_exist_ok=True)
    before, system = contents(venv.site), what_if(house.releases[version], cwd=venv.cwd)
    foreseen = symsim.load_python("addon", python=venv.python, system=system)
    rows = foreseen.table("modules")
    assert contents(venv.site) == before
    install(venv, house.releases[version])
    assert foreseen.loads == (venv.really("addon").returncode == 0) == loads
    assert venv.load("addon").table("modules") == rows


def test_two_scans_tell_what_broke_what_was_mended_and_what_moved(house):
    now = symsim.scan(house.venv.prefix, system=symsim.System())
    then = symsim.scan(house.venv.prefix, system=what_if(house.releases["2.0"]))
    difference = symsim.diff(now, then)
    assert [finding.symbols for finding in difference.new_findings] == [("old_name",)]
    [change], [move] = difference.libraries, difference.bindings
    assert (change.first.owner, change.second.owner) == ("core 1.0", "core 2.0")
    library = str(house.venv.site / "core/libcore.so")
    assert (move.symbols, move.first, move.second) == (("old_name",), library, None)
    assert "libcore.so [core 2.0]  <== lacks what is needed" in str(then.draw())
    taken = f"{house.releases['2.0'].name} is installed in {house.venv.site}"
    assert taken in then._report().assumptions
    assert "what broke" in str(difference)
    assert "what was mended" in str(symsim.diff(then, now))
    assert not symsim.diff(now, now)


def test_the_commands_take_with(house):
    venv, option = house.venv, ("--with", house.releases["1.1"])
    assert symsim_cli("why", venv.prefix, "new_name").code == 1
    assert symsim_cli("why", venv.prefix, "new_name", *option).code == 0
    assert "core/libcore.so" in symsim_cli("find", "new_name", venv.site, *option).out
    for subject in ([venv.prefix], ["--import", "addon", "--python", venv.python]):
        [change] = symsim_cli("diff", *subject, *option, "--format", "json").json["libraries"]
        assert (change["first"]["owner"], change["second"]["owner"]) == ("core 1.0", "core 1.1")


def test_the_tasks_can_be_sent_to_an_executor(house):
    class Sending(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(pickle.dumps(call)))

    with Sending(1) as executor:
        system = what_if(house.releases["3.0"])
        report = symsim.check(house.venv.prefix, system=system, executor=executor)
    assert rules(report) == ["missing-library"]


def test_a_wheels_data_files_go_to_the_prefix_with_their_owner(house):
    library = house.library("libdata.so", ["value"])
    wheel = house.wheel("extra", "1.0", {"extra-1.0.data/data/lib/libdata.so": library})
    process = symsim.load(house.venv.prefix / "lib/libdata.so", system=what_if(wheel))
    assert [m.owner for m in process.modules if m.name == "libdata.so"] == ["extra 1.0"]


def test_a_script_gets_the_wheel_in_its_projects_environment(house):
    script = house.shop.write("main.py", "import addon")
    system = what_if(house.releases["3.0"], cwd=house.shop.folder)
    assert rules(symsim.check(script, system=system)) == ["missing-library"]


def test_a_wheel_for_a_python_that_no_target_uses_is_no_pass(house, app):
    system = what_if(house.releases["2.0"], env={"VIRTUAL_ENV": house.venv.prefix})
    assert symsim.check(app, system=system).verdict == "incomplete"


def test_what_cannot_be_installed_is_refused_by_name(house, shop):
    one, two = house.releases["1.1"], house.releases["2.0"]
    windows = shop.write("core-2.0-cp311-cp311-win_amd64.whl", two.read_bytes())
    musl = shop.write("core-2.0-py3-none-musllinux_1_2_x86_64.whl", two.read_bytes())
    cases = {
        "not a wheel for": [musl],
        "no such file": [shop / "absent.whl"],
        "is a folder": [shop.folder],
        "not a readable zip": [shop.write("cut-1-py3-none-any.whl", two.read_bytes()[:99])],
        "no .dist-info": [shop.write("bare-1-py3-none-any.whl", pack("x.whl", {"a.py": b""}))],
        "is not a wheel for": [windows],
        "is a release of core too": [one, two],
        "no target lies in a conda": [shop.write("x.conda", pack("x.conda", {"lib/a": b""}))],
        "is not a wheel, a conda": [shop.write("x.zip", pack("x.zip", {"a": b""}))],
        "ELF": [shop.write("notes.txt", "These are some notes, and no library at all.\n" * 3)],
    }
    for words, paths in cases.items():
        with pytest.raises(symsim.FileError, match=f"(?i){words}") as caught:
            symsim.check(house.venv.prefix, system=what_if(*paths))
        assert caught.value.path == str(paths[-1])
    with pytest.raises(symsim.FileError, match="give both as targets"):
        symsim.check(one, system=what_if(two))


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Three builds of libcore.so.1, and a program that needs the first's symbol."""
    shop = Workshop(tmp_path_factory.mktemp("builds"))
    gone = shop.library("libextra.so", "int extra;")
    for name in ("old", "new"):
        shop.library(f"{name}.so", f"int {name}_name;", soname="libcore.so.1")
    shop.library(
        "needy.so", "int old_name;", soname="libcore.so.1", needs=[gone], runpath="$ORIGIN"
    )
    shop.program("app", USER, needs=[shop / "old.so"], runpath="$ORIGIN/../lib")
    return shop


@pytest.fixture
def app(builds, shop):
    shop.write("env/lib/libcore.so.1.0", (builds / "old.so").read_bytes())
    (shop / "env/lib/libcore.so.1").symlink_to("libcore.so.1.0")
    (shop / "env/lib/libcore.so").symlink_to("libcore.so.1")
    return shop.write("env/bin/app", (builds / "app").read_bytes())


def test_a_library_replaces_the_loaded_copy_of_its_soname(app, builds):
    system = what_if(builds / "new.so")
    for subject in (symsim.load(app, system=system), symsim.scan(app, system=system)):
        assert [binding.provider for binding in subject.bindings(name="old_name")] == [None]
    assert symsim.check(app).ok


def test_a_missing_library_goes_where_it_is_sought(app, builds):
    assert not symsim.load(app, system=what_if(builds / "needy.so")).loads
    process = symsim.load(app, system=what_if(builds / "libextra.so", builds / "needy.so"))
    assert process.check().ok
    assert str(app.parents[1] / "lib/libextra.so") in [m.real_path for m in process.modules]


def test_a_library_that_replaces_nothing_is_no_pass(app, builds):
    report = symsim.check(app, system=what_if(builds / "libextra.so"))
    assert report.verdict == "incomplete"
    assert [each.path for each in report.skipped] == [str(builds / "libextra.so")]


@pytest.mark.parametrize(("build", "name"), [("old", "1"), ("new", "1"), ("old", "2")])
def test_a_conda_package_replaces_the_old_files_and_links(app, builds, shop, build, name):
    record = {"files": ["lib/libcore.so.1", "lib/libcore.so.1.0"], "subdir": "linux-64"}
    shop.write("env/conda-meta/core-1.0-0.json", json.dumps(record))
    index = {"name": "core", "version": "1.5", "build": "h0", "subdir": "linux-64"}
    entries = {
        "info/index.json": json.dumps(index).encode(),
        "lib/core-1.5/libcore.so": (builds / f"{build}.so").read_bytes(),
        "lib/current": Link("core-1.5"),
        f"lib/libcore.so.{name}": Link("current/libcore.so"),
    }
    system = what_if(shop.write("core.tar.bz2", pack("core.tar.bz2", entries)))
    process = symsim.load(app, system=system)
    if name == "2":
        assert [d.name for d in process.dependencies if not d.provider] == ["libcore.so.1"]
        return
    assert process.loads == (build == "old")
    library, real = process.modules[1], shop / "env/lib/core-1.5/libcore.so"
    assert (library.owner, library.real_path) == ("core 1.5", str(real))
    # Another package's link leads to the new file, which is not loaded twice.
    assert process.open(shop / "env/lib/libcore.so").modules == process.modules


def test_a_conda_package_of_another_platform_is_refused(app, shop):
    shop.write("env/conda-meta/core-1.0-0.json", json.dumps({"subdir": "linux-aarch64"}))
    package = shop.write("core.conda", pack("core.conda", {"lib/a": b""}))
    with pytest.raises(symsim.FileError, match=r"is for linux-64, and .* is for linux-aarch64"):
        symsim.load(app, system=what_if(package))


def test_a_debian_package_is_installed_under_a_root(app, builds, shop):
    shop.write("var/lib/dpkg/status", "Package: core\nArchitecture: amd64\nVersion: 1.0\n")
    shop.write("var/lib/dpkg/info/core:amd64.list", "/env\n/env/lib\n/env/lib/libcore.so.1.0\n")
    entries = {"./usr/lib/libcore.so.2": (builds / "new.so").read_bytes()}
    package = shop.write("core.deb", pack("core.deb", entries, name="core"))
    system = what_if(package, root=shop.folder)
    assert "new_name" in symsim.read("/usr/lib/libcore.so.2", system=system).exports
    assert symsim.read(app, system=system).path == "/env/bin/app"
    with pytest.raises(symsim.FileError, match=r"(?i)no such file"):
        symsim.read("/env/lib/libcore.so.1", system=system)


def test_a_dll_replaces_the_copy_of_its_name_in_any_case(win):  # noqa: F811
    old = win.dll("app/core.dll", "EXPORT int old_name(void) { return 0; }")
    new = win.dll("new/CORE.dll", "EXPORT int new_name(void) { return 0; }")
    app = win.exe(
        "app/app.exe", "int old_name(void); int main() { return old_name(); }", needs=[old]
    )
    assert symsim.check(app).ok
    assert only(symsim.check(app, system=what_if(new)), "unresolved-symbol").symbols == (
        "old_name",
    )


def test_a_macos_wheel_and_a_dylib_replace_their_old_copies(tmp_path):
    mac = MacWorkshop(tmp_path)
    old = mac.dylib("site-packages/core/libcore.dylib", "int old_name() { return 0; }")
    new = mac.dylib("new/core/libcore.dylib", "int new_name() { return 0; }")
    uses = "int old_name(); old_name()"
    mac.extension("site-packages/addon/_c", uses, needs=[old], rpaths=["@loader_path/../core"])
    mac.write("site-packages/addon/__init__.py", "from . import _c")
    mac.write("site-packages/core-0.9.dist-info/RECORD", "core/libcore.dylib,,\n")
    assert symsim.check(mac / "site-packages").ok
    for change in (new, mac.wheel("core", "macosx_11_0_arm64", "new")):
        report = symsim.check(mac / "site-packages", system=what_if(change))
        assert only(report, "unresolved-symbol").symbols == ("old_name",)


def test_a_conda_package_for_another_python_is_refused(app, shop):
    shop.write("env/conda-meta/python-3.11.9-0.json", "{}")
    package = shop.write("x.conda", pack("x.conda", {"lib/a": b""}, depends=["python >=3.12"]))
    with pytest.raises(symsim.FileError, match=r"is for Python >=3\.12"):
        symsim.load(app, system=what_if(package))


def test_a_wheel_that_breaks_a_requirement_is_no_pass(house, shop):
    venv = Venv(shop)
    shutil.copytree(house.venv.site, venv.site, dirs_exist_ok=True)
    venv.package("user")
    venv.record("user", "1.0", requires=["core<1.1"])
    report = symsim.check(venv.prefix, system=what_if(house.releases["1.1"]))
    assert report.verdict == "incomplete" and "user 1.0 requires core<1.1" in str(report)


def test_a_library_that_is_only_taken_as_installed_is_not_called_a_changed_file(shop):
    venv = Venv(shop)
    own = venv.library("pkg/libown.so", "int old_name;")
    source = "extern int old_name; void *use = &old_name;"
    venv.extension("pkg/_core", source, needs=[own], rpath="$ORIGIN")
    venv.package("pkg", "from . import _core")
    venv.record("pkg", "1")
    new = shop.library("new/libown.so", "int new_name; char padding[9000] = {1};")

    def told(system):
        return str(symsim.load_python("pkg", python=venv.python, system=system).check())

    assert "old_name" in told(what_if(new)) and "record of pkg" not in told(what_if(new))
    shutil.copy(new, own)
    assert "record of pkg" in told(venv.system)
