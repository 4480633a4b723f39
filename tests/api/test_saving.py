"""symsim's own writes lose nothing, and its reports hold no secret."""

import os
import resource
import subprocess
import sys
import tarfile

import pytest

import symsim
from symsim._model.secrets import redact
from tests.support.cli import symsim_cli
from tests.support.tools import run

SYMSIM = [sys.executable, "-m", "symsim"]


@pytest.fixture
def app(shop, monkeypatch):
    monkeypatch.chdir(shop.folder)
    return shop.program("bad/app", needs=[shop.library("lib/libfoo.so")])


@pytest.mark.parametrize("options", [["-o", "old.html"], ["--accept-all"]])
def test_a_write_that_fails_leaves_the_old_file(shop, app, options):
    texts = {"pyproject.toml": "[tool.symsim]\n" + "# mine\n" * 400, "old.html": "old\n" * 900}
    for name, text in texts.items():
        shop.write(name, text)
    before = sorted(os.listdir())

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    done = run(*SYMSIM, "check", app, *options, preexec_fn=limit, check=False)

    assert done.returncode == 2 and "cannot be written" in done.stderr
    assert {name: (shop / name).read_text() for name in texts} == texts
    assert sorted(os.listdir()) == before


def test_no_input_is_replaced(shop, app):
    with tarfile.open("bad.tgz", "w:gz") as archive:
        archive.add("bad")
    run("ar", "rcs", "libf.a", shop.compile("f.o", "int f;", "-c"))
    shop.write("error.log", run(app, check=False).stderr)
    shop.write("symsim.toml", "")
    symsim_cli("exports", "lib/libfoo.so", "-o", "base.json")
    for *words, output in (
        ("check", "bad.tgz", "bad.tgz"),
        ("check", app, "libf.a"),
        ("check", app, "symsim.toml"),
        ("check", "error.log", "./error.log"),
        ("exports", "lib/libfoo.so", "--baseline", "base.json", "base.json"),
    ):
        before = (shop / output).read_bytes()
        assert symsim_cli(*words, "-o", output).code == 2
        assert (shop / output).read_bytes() == before
    with pytest.raises(symsim.SymsimError, match="is an input"):
        symsim.check("error.log").save("error.log")
    with pytest.raises(symsim.SymsimError, match="is an input"):
        symsim.check_exports("lib/libfoo.so", baseline="base.json").save("base.json")


def test_a_report_keeps_the_link_and_the_mode_of_the_file_that_it_replaces(shop, app):
    shop.write("real.txt", "old").chmod(0o640)
    os.symlink("real.txt", "link.txt")
    symsim.check(app).save("link.txt")
    assert os.path.islink("link.txt") and "libfoo.so" in (shop / "real.txt").read_text()
    assert os.stat("real.txt").st_mode & 0o777 == 0o640


def test_commands_that_accept_side_by_side_lose_no_key(shop, app):
    copies = [shop.write(f"bad/app{n}", app.read_bytes()) for n in range(4)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    lock = shop.write("symsim.toml.lock", "")  # it makes them all wait at the same point
    started = [subprocess.Popen([*SYMSIM, "check", c, "--accept-all"], **quiet) for c in copies]
    with pytest.raises(subprocess.TimeoutExpired):
        started[0].wait(2)
    lock.unlink()
    assert [each.wait(60) for each in started] == [0] * 4
    assert symsim.check(*copies, config="symsim.toml").ok


@pytest.mark.parametrize(
    "text",
    [
        "https://alice:s3cretWord@example.com/x",
        "https://alice:s3cretWord/x@example.com/x",
        "https://alice:a@s3cretWord@example.com/x",
        "https://s3cretWord@example.com/x",
        "proxy alice:s3cretWord@example.com:8080",
        "https://example.com/x?a=1&access_token=s3cretWord",
        "-DAPI_KEY=s3cretWord --password s3cretWord",
        '{"password": "s3cretWord"}',
        "Authorization: Bearer s3cretWord",
    ],
)
def test_a_secret_in_a_quoted_line_is_in_no_format(tmp_path, text):
    line = f"fetch {text} failed: libq.so.1: cannot open shared object file"
    report = symsim.diagnose(line, system=symsim.System(cwd=tmp_path))
    assert "libq.so.1" in str(report)
    for format in ("text", "json", "sarif", "html"):
        assert "s3cretWord" not in report.render(format, verbose=True)


@pytest.mark.parametrize(
    "text",
    [
        "memcpy@GLIBC_2.14 and ?get@Token@@QEAAXXZ",
        "Token::operator=(Token const&)",
        "https://example.com:8080/@scope/name",
        "C:\\app\\node_modules\\@img\\sharp.node",
        "pip install tiktoken==0.7 pysecret>=1",
        "LD_LIBRARY_PATH=/opt/a:/opt/node@20/lib",
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert redact(text) == text


def test_the_source_that_an_import_reads_is_not_replaced(shop):
    source = shop.write("mod.py", "import os\n")

    result = symsim_cli(
        "import", "mod", "--python", sys.executable, "--cwd", shop.folder, "-o", source
    )

    assert (result.code, source.read_text()) == (2, "import os\n")


def test_a_windows_build_s_report_holds_no_variable_of_this_machine(win):
    app = win.exe(
        "dist/app.exe", "int main() {}", "/include:f", needs=[win.import_library("x.dll", "f")]
    )

    result = symsim_cli("check", app.parent, "-v", "--env", f"PATH={win / 'private'}:/usr/bin")

    assert result.code == 1 and "private" not in result.out
