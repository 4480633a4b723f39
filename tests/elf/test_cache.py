"""ld.so.cache and ld.so.preload, which need a machine of their own."""

from pathlib import Path

import pytest

import symsim
from tests.support.lab import MISSING
from tests.support.tools import need


@pytest.fixture
def machine(glibc_root):
    glibc_root.program(needs=[glibc_root.place("opt/a", "opt/b", name="liba.so.1")])
    return glibc_root


def test_ld_so_conf_alone_does_nothing(machine):
    machine.write("etc/ld.so.conf", "/opt/a\n")
    report = machine.judge(fails=MISSING).report
    assert any("ld.so.cache" in assumption for assumption in report.assumptions)


@pytest.mark.parametrize("layout", ["new", "old", "compat"])
def test_the_first_entry_wins_in_every_layout(machine, layout):
    machine.ldconfig("opt/b", "opt/a", flags=("-c", layout))
    assert machine.judge().loaded == ["opt/b/liba.so.1"]


def test_the_cache_comes_after_the_paths_and_before_the_default_folders(machine):
    machine.ldconfig("opt/b")
    machine.copy("opt/a/liba.so.1", f"{machine.defaults[0]}/liba.so.1")
    assert machine.judge().loaded == ["opt/b/liba.so.1"]
    assert machine.judge(env={"LD_LIBRARY_PATH": "/opt/a"}).loaded == ["opt/a/liba.so.1"]


def test_a_stale_entry_does_not_lead_to_the_next(machine):
    machine.ldconfig("opt/b", "opt/a")
    (machine / "opt/b/liba.so.1").unlink()
    machine.judge(fails=MISSING)


def test_a_corrupt_cache_is_ignored(machine):
    machine.ldconfig("opt/a")
    machine.patch("etc/ld.so.cache", 0, b"junk")
    machine.judge(fails=MISSING)


def test_an_entry_for_another_architecture_is_ignored(machine):
    machine.ldconfig("opt/a", "opt/b", flags=("-c", "new"))
    data = (machine / "etc/ld.so.cache").read_bytes()
    wanted = data.index(b"/opt/a/liba.so.1").to_bytes(4, "little")
    entry = next(at for at in range(48, len(data), 24) if data[at + 8 : at + 12] == wanted)
    machine.patch("etc/ld.so.cache", entry, b"\x03\x0a")
    assert machine.judge().loaded == ["opt/b/liba.so.1"]


def test_digits_in_names_compare_as_numbers(machine):
    machine.ldconfig("opt/a")
    machine.patchelf("app", "--replace-needed", "liba.so.1", "liba.so.01")
    assert machine.judge().loaded == ["opt/a/liba.so.1"]


@pytest.mark.parametrize(
    "subfolder", ["glibc-hwcaps/x86-64-v2", "glibc-hwcaps/other", "tls", "x86_64"]
)
def test_an_entry_for_the_cpu_beats_an_earlier_plain_one(machine, subfolder):
    machine.copy("opt/a/liba.so.1", f"opt/b/{subfolder}/liba.so.1")
    machine.ldconfig("opt/a", "opt/b")
    (loaded,) = machine.judge().loaded
    if subfolder.endswith("v2") and machine.target.version >= (2, 33):
        assert subfolder in loaded


def test_an_entry_for_the_cpu_is_passed_over_if_its_code_needs_more(machine):
    demanding = "opt/a/glibc-hwcaps/x86-64-v2/liba.so.1"
    machine.library(demanding, "", "-Wl,-z,x86-64-v2")
    machine.demand_unknown_cpu(demanding)
    machine.ldconfig("opt/a")
    checks = machine.target.version >= (2, 33)
    assert machine.judge().loaded == ["opt/a/liba.so.1"] or not checks


def test_the_cache_knows_a_library_only_by_a_soname_that_starts_with_lib(glibc_root):
    lab = glibc_root
    lab.library("opt/libfile.so", soname="libsoname.so")
    lab.link("opt/libsoname.so", "libfile.so")
    lab.library("opt/plug.so")
    lab.program()
    lab.ldconfig("opt")
    result = lab.judge("libfile.so", "plug.so", "libsoname.so", fails=MISSING)
    assert [bool(step.error) for step in result.real.steps] == [False, True, True, False]


def test_nodefaultlib_rejects_only_the_cache_entries_below_a_default_folder(glibc_root):
    lab = glibc_root
    below = f"{lab.defaults[1]}/sub"
    for name, folder in (("a", "opt"), ("b", below)):
        need = lab.place(folder, name=f"lib{name}.so")
        lab.library(f"use-{name}.so", "", "-Wl,-z,nodefaultlib", needs=[need])
    lab.program()
    lab.ldconfig("opt", below)
    assert lab.judge("/use-a.so", "/use-b.so", fails=MISSING).loaded == ["use-a.so", "opt/liba.so"]


def test_the_preload_file_follows_the_variable(glibc_root):
    lab = glibc_root
    lab.place("opt")
    lab.copy("opt/liba.so", "1.so", "2.so", "3.so", "4.so")
    lab.write("etc/ld.so.preload", "/2.so:/3.so # /4.so\n\t/opt/liba.so")
    lab.program()
    loaded = lab.judge(env={"LD_PRELOAD": "/1.so"}).loaded
    assert loaded == ["1.so", "2.so", "3.so", "opt/liba.so"]


def test_links_and_dot_dot_stay_inside_the_root(glibc_root):
    lab = glibc_root
    lab.program(needs=[lab.place("opt/real")], runpath="/../../opt/linked")
    lab.link("opt/linked", "/opt/step")
    lab.link("opt/step", "../../../../opt/real")
    (module,) = (m for m in lab.judge().process.modules if m.name == "liba.so")
    assert module.real_path == "/opt/real/liba.so"


def test_a_link_to_this_machines_file_dangles_inside_the_root(glibc_root):
    lab = glibc_root
    lab.program(needs=[lab.place("elsewhere")], runpath="/opt")
    lab.link("opt/liba.so", lab / "elsewhere/liba.so")
    lab.judge(fails=MISSING)


def test_a_loader_may_have_its_preload_file_renamed_as_on_nixos(shop):
    loader = Path(need("/lib64/ld-linux-x86-64.so.2")).read_bytes()
    # The new name is four bytes longer, so its folder is left out.
    renamed = loader.replace(b"/etc/ld.so.preload\0", b"/ld-nix.so.preload\0")
    shop.write("root/lib64/ld-linux-x86-64.so.2", renamed)
    shop.write("root/ld-nix.so.preload", "/libnix.so")
    shop.library("root/libnix.so")
    shop.program("root/app")
    process = symsim.load("/app", system=symsim.System(root=shop / "root"))
    assert "/libnix.so" in [module.path for module in process.modules]
