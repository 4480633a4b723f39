"""The real tools carry out each kind of command, and change only what it names."""

import hashlib
import json
import os
from pathlib import Path

import pytest

import symsim
from tests.cures.test_system_packages import debian
from tests.cures.wheelhouse import contents, files_of_others, first_command, lock_with_uv
from tests.support.tools import need, run


def carry_out(fix, folder, **options):
    before = files_of_others(folder, fix)
    run(*fix.command, **options)
    assert files_of_others(folder, fix) == before


def break_addon(house, action, site=None):
    """Install what an action cures. The newer fw asks for a newer util, which must stay."""
    house.wheel("util", "2", {"util.py": "new = 1"})
    new = house.framework("fw", "2", "call_1_0", "call_1_4", requires=["util>=2"])
    old = house.framework("fw", "1", "call_1_0", "call_1_1")
    requires = ["fw>=2" if action == "install" else "fw"]
    house.install(
        new if action == "reinstall" else old,
        house.add_on("addon", "1", fw="call_1_4", requires=requires),
        house.wheel("util", "1", {"util.py": "", "fw/shared.py": ""}),
        site=site,
    )
    if action == "reinstall":
        ((site or house.venv.site) / "fw/libfw.so").unlink()


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("action", ["install", "upgrade", "reinstall"])
def test_a_python_package_changes_alone(house, installer, action):
    house.installer = installer
    break_addon(house, action)

    fix = first_command(house.venv.judge("addon"))

    assert action in fix.text
    assert house.cures(fix, "addon")


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_plain_folder_keeps_the_packages_that_share_a_top_level_folder(house, installer):
    house.installer = installer
    house.venv.env["PYTHONPATH"] = task = house.shop / "task"
    break_addon(house, "install", task)

    (fix,) = house.venv.judge("addon").findings[0].fixes

    if installer == "pip":
        assert fix.command is None
        assert "into a new folder, with fw>=2" in fix.text
    else:
        carry_out(fix, task)
        assert house.venv.judge("addon").ok


def test_an_externally_managed_python_is_changed_only_in_the_user_s_folder(house):
    python = Path("/usr/bin/python3")
    if not any(Path("/usr/lib").glob("python3*/EXTERNALLY-MANAGED")):
        pytest.skip("the system's Python is not externally managed")
    env = {"HOME": str(house.shop / "home")}
    site = Path(run(python, "-m", "site", "--user-site", env=env, check=False).stdout.strip())
    if site.parent.name != house.venv.site.parent.name:
        pytest.skip("the system's Python is of another version than the wheels")
    break_addon(house, "install", site)

    fix = first_command(
        symsim.load_python("addon", python=python, system=symsim.System(env=env)).check()
    )

    carry_out(fix, house.shop / "home/.local", env=os.environ | env)
    run(python, "-c", "import addon", env=env)


@pytest.mark.parametrize("action", ["install", "upgrade", "reinstall"])
def test_a_locked_project_s_cure_outlasts_uv_run(house, action):
    house.add_on("addon", "1", fw="call_1_4", requires=["fw"])
    house.wheel("util", "1", {"util.py": ""})
    house.framework("fw", "1", "call_1_0", "call_1_4" if action == "reinstall" else "call_1_1")
    project = lock_with_uv(house, ["addon", "util"])
    house.framework("fw", "2", "call_1_4")
    house.wheel("util", "2", {"util.py": "new = 1"})
    house.install(house.wheel("unlocked", "1", {"unlocked.py": ""}))
    if action == "reinstall":
        (house.venv.site / "fw/libfw.so").unlink()

    fix = first_command(house.venv.load("addon").check(try_releases=action == "install"))

    assert fix.command[1] == ("add" if action == "install" else "sync")
    carry_out(fix, house.venv.prefix)
    run("uv", "run", "python", "-c", "import addon", cwd=project)


@pytest.mark.parametrize(
    ("lock_file", "expected"),
    [("poetry.lock", "poetry --directory {} add 'fw>=2'"), ("pdm.lock", "install fw>=2 with pdm")],
)
def test_another_tool_s_project_gets_no_command_of_pip_s(house, lock_file, expected):
    break_addon(house, "install")
    house.shop.write(lock_file, "")
    house.venv.python = house.venv.prefix.rename(house.shop / ".venv") / "bin/python"

    (fix,) = house.venv.judge("addon").findings[0].fixes

    assert fix.text.startswith(expected.format(house.shop.folder))


@pytest.mark.parametrize("action", ["install", "upgrade", "reinstall"])
@pytest.mark.parametrize(
    ("origin", "said"),
    [
        ({"url": "file:///w/fw.whl", "archive_info": {}}, "/w/fw.whl"),
        ({"url": "https://madeUp@example.test/fw", "vcs_info": {}}, "direct_url.json"),
    ],
)
def test_a_package_from_no_index_is_not_asked_for_by_name(house, action, origin, said):
    break_addon(house, action)
    (info,) = house.venv.site.glob("fw-*.dist-info")
    (info / "direct_url.json").write_text(json.dumps(origin))

    report = house.venv.judge("addon")

    (fix,) = report.findings[0].fixes
    assert fix.command is None and fix.text.endswith(said)
    assert "madeUp" not in report.render("json")


@pytest.mark.parametrize(
    ("kind", "requires", "is_tried"),
    [("archive_info", [], False), ("vcs_info", ["fw"], False), ("archive_info", ["fw"], True)],
)
def test_its_releases_are_tried_only_if_another_requires_it_by_name(
    house, kind, requires, is_tried
):
    house.installer = "uv"
    house.install(house.framework("fw", "1", "one"))
    house.install(house.add_on("addon", "1", fw="two", requires=requires))
    house.framework("fw", "2", "two")
    house.venv.write("fw-1.dist-info/direct_url.json", json.dumps({"url": "file:///w", kind: {}}))

    report = house.venv.load("addon").check(try_releases=True)

    assert any(fix.tried for fix in report.findings[0].fixes) == is_tried
    assert "fw 1 was installed from /w" in str(report)


def test_a_package_that_conda_installed_is_not_given_to_pip(house):
    break_addon(house, "install")
    house.venv.write("fw-1.dist-info/INSTALLER", "conda\n")

    (fix,) = house.venv.judge("addon").findings[0].fixes

    assert fix.text == "install fw>=2 with the tool that installed fw (conda)"


class Apt:
    """apt and dpkg, confined to a root and to a repository in the test's folder."""

    def __init__(self, shop):
        self.shop, self.root, self.stanzas = shop, shop / "root", []
        for folder in ("lib/dpkg/updates", "lib/apt/lists/partial", "cache/apt/archives/partial"):
            (self.root / "var" / folder).mkdir(parents=True)
        for folder in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/log/apt"):
            (self.root / folder).mkdir(parents=True)
        shop.write("root/var/lib/dpkg/status", "")
        shop.write("root/etc/apt/sources.list", f"deb [trusted=yes] copy:{shop / 'repo'} ./\n")
        options = f'"--root={self.root}"; "--force-not-root"; "--log=/dev/null";'
        text = f'Dir "{self.root}"; DPkg::Options {{ {options} }}; APT::Sandbox::User "root";\n'
        text += f'Dir::State::status "{self.root}/var/lib/dpkg/status";\n'
        self.env = os.environ | {"APT_CONFIG": str(shop.write("apt.conf", text))}

    def publish(self, name, version, source=None, fields=""):
        tree, control = f"{name}-{version}", f"Package: {name}\nVersion: {version}\n{fields}"
        control += "Architecture: all\nMaintainer: m\nDescription: d\n"
        self.shop.write(f"{tree}/DEBIAN/control", control)
        self.shop.write(f"{tree}/usr/share/{name}", version)
        if source:
            self.shop.library(f"{tree}/usr/lib/libGL.so.1", source)
        path = self.shop.write(f"repo/{tree}.deb", "")
        run(need("dpkg-deb"), "-Znone", "--build", self.shop / tree, path)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        where = f"Filename: ./{path.name}\nSize: {path.stat().st_size}\nSHA256: {digest}\n"
        self.stanzas.append(control + where)
        self.shop.write("repo/Packages", "\n".join(self.stanzas))

    def get(self, *words):
        run(need("apt-get"), *words, env=self.env)


@pytest.mark.parametrize("state", ["no lists", "absent", "lost", "in conflict"])
def test_apt_changes_only_the_named_package(shop, state):
    check, apt = debian(shop, "libGL.so.1"), Apt(shop)
    conflict = "Conflicts: other\n" if state == "in conflict" else ""
    apt.publish("libgl1", "1", "int work;", f"Recommends: extra\n{conflict}")
    apt.publish("extra", "1")
    apt.publish("other", "1")
    apt.get("update")
    apt.get("install", "-y", "other")
    if state == "lost":
        apt.get("install", "-y", "--no-install-recommends", "libgl1")
        (apt.root / "usr/lib/libGL.so.1").unlink()
    if state == "no lists":
        for path in (apt.root / "var/lib/apt/lists").glob("*_*"):
            path.unlink()
    before = contents(apt.root / "usr")

    done = run(*first_command(check()).command, env=apt.env, check=False)

    changed = {name for name, _ in before.items() ^ contents(apt.root / "usr").items()}
    assert changed <= {"lib/libGL.so.1", "share/libgl1"}
    assert check().ok == (done.returncode == 0) == (state != "in conflict"), done.stderr
