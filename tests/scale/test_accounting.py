"""Every file of a target is checked, skipped with a reason, or a finding."""

import pytest

import symsim
from symsim import SymsimError, System
from tests.support.cli import only, rules, symsim_cli

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n"
LINKER_SCRIPTS = ["/* GNU ld script */ GROUP(libc.so.6)", "/* Why.\n */\nINPUT(libc.so.6)"]


@pytest.fixture
def dist(shop):
    shop.library("dist/libgood.so")
    return shop / "dist"


def test_checked_and_skipped_name_every_file_and_the_last_line_counts_them(shop, dist):
    (dist / "libalias.so").symlink_to("libgood.so")
    script = shop.write("dist/libscript.so", LINKER_SCRIPTS[0])

    report = symsim.check(dist, system=System())

    assert set(report.checked) >= {str(dist / "libalias.so"), str(dist / "libgood.so")}
    assert [each.path for each in report.skipped] == [str(script)]
    last = f"no loader fault found ({len(report.checked)} files checked, 1 skipped)"
    assert symsim_cli("check", dist).out.splitlines()[-1] == last


def test_verbose_text_and_json_give_the_reason(shop, dist):
    script = shop.write("dist/libscript.so", LINKER_SCRIPTS[0])

    lines = symsim_cli("check", dist, "-v").out.splitlines()
    (skipped,) = symsim_cli("check", dist, "--format", "json").json["skipped"]

    assert any(str(script) in line and "linker script" in line for line in lines)
    assert skipped["path"] == str(script) and "linker script" in skipped["reason"]


@pytest.mark.parametrize("text", LINKER_SCRIPTS)
def test_a_linker_script_is_no_fault(shop, dist, text):
    shop.write("dist/libscript.so", text)
    assert rules(symsim.check(dist, system=System())) == []


@pytest.mark.parametrize("name", ["libbad.so", "libbad.so.1", "deep/er/bad.dll", "bad.node"])
@pytest.mark.parametrize("content", ["", LFS_POINTER, "<html>404</html>"])
def test_a_file_that_is_only_named_as_a_library_is_a_finding(shop, dist, name, content):
    bad = shop.write(f"dist/{name}", content)
    assert only(symsim.check(dist, system=System()), "unreadable-file").paths == (str(bad),)


def test_a_dangling_link_is_a_finding(dist):
    (dist / "libgone.so").symlink_to("libgone.so.1")
    assert "libgone.so.1" in only(symsim.check(dist, system=System()), "unreadable-file").message


def test_an_absolute_link_in_a_staged_tree_is_not(shop, dist):
    shop.library("dist/opt/staged/libreal.so.1")
    (dist / "libreal.so").symlink_to("/opt/staged/libreal.so.1")
    assert rules(symsim.check(dist, system=System())) == []


@pytest.mark.parametrize("name", ["man8/ld.so.8", "printer.drv"])
def test_text_whose_name_only_looks_like_a_library_s_is_no_fault(shop, dist, name):
    shop.write(f"dist/{name}", ".TH ld.so 8")
    assert rules(symsim.check(dist, system=System())) == []


def test_the_last_line_names_a_filter(dist):
    last = symsim_cli("check", dist, "--ignore", "missing-library").out.splitlines()[-1]
    assert last.startswith("no loader fault found") and "missing-library" in last


@pytest.mark.parametrize("rule", ["debug-runtime", "missing-export"])
def test_a_filter_that_leaves_no_rule_is_no_pass(dist, rule):
    done = symsim_cli("check", dist, "--select", rule)
    assert (done.code, "nothing could be checked" in done.err) == (2, True)


def test_a_folder_of_skipped_files_is_no_pass(shop):
    shop.write("only/libscript.so", LINKER_SCRIPTS[0])
    with pytest.raises(SymsimError, match=r"nothing could be checked.*libscript\.so"):
        symsim.check(shop / "only", system=System())


def test_a_library_that_many_lack_is_one_finding(shop):
    gone = shop.library("libgone.so")
    users = [shop.program(f"dist/app{number}", needs=[gone]) for number in range(3)]
    finding = only(symsim.check(shop / "dist", system=System()), "missing-library")
    assert set(finding.paths) >= set(map(str, users))
