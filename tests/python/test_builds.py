"""Other Pythons than the one that runs the tests, in miniature. tests/real has the real ones."""

import pytest

import symsim
from symsim._python.discovery import find_python
from symsim._python.search_path import find_search_path, read_site, user_site
from symsim._python.standard import is_built_in
from symsim._python.wheels.tags import group_wheels, read_tags
from tests.python.test_environments import assert_same_path
from tests.python.venvs import BROKEN, module_source
from tests.support.cli import rules
from tests.support.tools import run

PLATFORM = "x86_64-linux-gnu"
RUNTIME = "int Py_Initialize, Py_BytesMain, PyModuleDef_Init;"
MARKS = {"t": "int _Py_DecRefShared;", "d": "int _Py_NegativeRefcount;"}
MAIN = "int main(void) { return 0; }"


def install(shop, version, flags="", *, name=None, built_in=(), prefix="py"):
    """Build a statically linked Python, and return it with its site folder."""
    source = [RUNTIME, *map(MARKS.get, flags), *(f"int PyInit_{each};" for each in built_in), MAIN]
    program = f"{prefix}/bin/{name or 'python' + version}"
    library = shop / f"{prefix}/lib/python{version}{flags.removesuffix('d')}"
    shop.write(library / "os.py", "")
    shop.write(library / "encodings/__init__.py", "")
    tag = f"cpython-{version.replace('.', '')}{flags}-{PLATFORM}"
    shop.write(library / f"lib-dynload/_json.{tag}.so", "")
    (library / "site-packages").mkdir(exist_ok=True)
    return shop.program(program, "\n".join(source), "-rdynamic"), library / "site-packages"


def install_on_windows(win, dll="python311.dll", name="python.exe", machine="x86_64"):
    runtime = win.dll(f"py/{dll}", "EXPORT int Py_Main(void) { return 0; }", machine=machine)
    source = "IMPORT int Py_Main(void); int main(void) { return Py_Main(); }"
    win.write("py/Lib/os.py", "")
    win.write("py/Lib/encodings/__init__.py", "")
    win.write("py/Lib/site-packages/README.txt", "")
    return win.exe(f"py/{name}", source, needs=[runtime], machine=machine)


def describe(python, **env):
    return find_python(symsim.System(env=env), python)


def folders(shop, python, **env):
    system = symsim.System(env=env, cwd=shop.folder)
    entries = find_search_path(system, find_python(system, python)).entries
    return [entry.folder.removeprefix(str(shop.folder)).lstrip("/") for entry in entries]


def imported(python, *modules):
    return rules(symsim.load_python(*modules, python=python, system=symsim.System()).check())


@pytest.mark.parametrize(
    ("version", "flags", "tags"),
    [
        ("3.8", "", "cpython-38-* abi3"),
        ("3.11", "d", "cpython-311d-* cpython-311-* abi3"),
        ("3.14", "t", "cpython-314t-* abi3"),
        ("3.14", "td", "cpython-314td-* cpython-314t-* abi3"),
        ("3.15", "", "cpython-315-* abi3-* abi3 abi3t-* abi3t"),
        ("3.15", "t", "cpython-315t-* abi3t-* abi3t"),
    ],
)
def test_suffixes_follow_the_build_and_not_its_file_name(shop, version, flags, tags):
    python, site = install(shop, version, flags)
    suffixes = [*(f".{tag}.so" for tag in tags.replace("*", PLATFORM).split()), ".so"]
    shop.library(site / f"ext{suffixes[-2]}", module_source("ext", BROKEN))

    assert list(describe(python).suffixes) == suffixes
    assert imported(python, "ext") == ["unresolved-symbol"]


def test_abi3_module_is_foreign_to_a_free_threaded_315(shop):
    python, site = install(shop, "3.15", "t")
    shop.library(site / f"ext.abi3-{PLATFORM}.so", module_source("ext"))

    assert imported(python, "ext") == ["wrong-python"]


def test_debug_and_ordinary_builds_share_a_library(shop):
    ordinary, _ = install(shop, "3.11")
    debug, site = install(shop, "3.11", "d", name="python3.11-dbg")
    shop.library(site / f"ext.cpython-311d-{PLATFORM}.so", module_source("ext"))

    assert imported(debug, "ext") == []
    assert imported(ordinary, "ext") == ["wrong-python"]


def test_runtime_may_be_needed_by_a_path(shop):
    """So do the builds that uv installs."""
    name = "libpython3.13t.so.1.0"
    source = RUNTIME + "int PyInit_posix, PyInit_extra;"
    runtime = shop.library(f"py/lib/{name}", source, soname=f"$ORIGIN/../lib/{name}")
    python = describe(shop.program("py/bin/python", needs=[runtime]))

    assert (python.label, python.built_in) == ("Python 3.13t", {"posix", "extra"})


def test_copied_interpreter_uses_the_library_of_its_home(shop):
    install(shop, "3.12", prefix="near")
    install(shop, "3.12", prefix="far")
    python = shop.write("near/env/bin/python", (shop / "far/bin/python3.12").read_bytes())
    shop.write("near/env/pyvenv.cfg", f"home = {shop / 'far/bin'}\nversion_info = 3.12\n")

    assert describe(python).base_prefix == str(shop / "far")


def test_built_in_modules_are_those_of_the_target(shop):
    python, site = install(shop, "3.15", built_in=["posix", "_novel"])
    shop.library(site / "_novel.so", module_source("_novel", BROKEN))

    assert imported(python, "_novel", "sys", "marshal") == []
    shop.write(site / "secure.py", "import _ssl")
    assert imported(python, "secure") == ["missing-module"]


def test_runtime_that_hides_its_modules_is_judged_by_its_version(shop):
    new, old = describe(install(shop, "3.15")[0]), describe(install(shop, "3.12")[0])

    assert is_built_in("_zstd", new, found=False)
    assert not is_built_in("_zstd", old, found=False)
    assert not is_built_in("audioop", new, found=False)


def test_module_that_windows_keeps_in_a_file_is_not_built_in(win):
    python = describe(install_on_windows(win))

    assert is_built_in("_json", python, found=False)
    assert not is_built_in("_ssl", python, found=False)


def test_wheels_of_the_stable_abis(shop):
    old, both, exact = (
        read_tags(f"{name}-1-{tags}-linux_x86_64.whl")
        for name, tags in (("a", "cp39-abi3"), ("b", "cp315-abi3.abi3t"), ("c", "cp315-cp315t"))
    )
    pythons = [
        describe(install(shop, *build, prefix="".join(build))[0])
        for build in (("3.14", ""), ("3.15", ""), ("3.15", "t"))
    ]

    assert both.is_supported
    assert [old.suits_abi(python) for python in pythons] == [True, True, False]
    assert [both.suits_abi(python) for python in pythons] == [False, True, True]
    assert group_wheels([old, both, exact]) == [[both, exact], [old, both]]


@pytest.mark.parametrize(("version", "loaded"), [("3.14", "old"), ("3.15", "new")])
def test_start_file_replaces_the_code_of_its_pth_file(shop, version, loaded):
    python, site = install(shop, version)
    for name in ("old", "new"):
        library = shop.library(f"lib{name}.so")
        code = f"import ctypes\ndef run():\n    ctypes.CDLL({str(library)!r})\n"
        shop.write(f"extra/{name}.py", code)
    shop.write(site.parent / "ctypes.py", "")
    shop.write(site / "hook.pth", f"{shop / 'extra'}\nimport old; old.run()\n")
    shop.write(site / "hook.start", "# a comment\n new:run \nno entry point\n")

    process = symsim.load_python("os", python=python, system=symsim.System())

    assert {"libold.so", "libnew.so"} & {m.name for m in process.modules} == {f"lib{loaded}.so"}


def test_site_folder_that_a_pth_file_adds_has_its_own_read(venv):
    """uv lays one environment over another in this way."""
    (venv.shop / "third").mkdir()
    venv.shop.write("below/more.pth", "../third\n")
    venv.write("overlay.pth", f'import site; site.addsitedir("{venv.shop / "below"}");')

    assert_same_path(venv.python, venv.system)
    added = read_site(venv.system, describe(venv.python), str(venv.shop / "below"))
    assert added.entries[-1].folder == str(venv.shop / "third")


def test_pth_files_that_add_each_other_end(venv):
    venv.write("loop.pth", f"import site; site.addsitedir('{venv.site}')")

    assert folders(venv.shop, venv.python)[-1].endswith("site-packages")


def test_environment_sees_the_base_packages_unless_it_says_otherwise(venv):
    config = venv.prefix / "pyvenv.cfg"
    config.write_text(config.read_text().replace("include-system-site-packages = false", ""))

    assert describe(venv.python).sees_base_packages
    assert_same_path(venv.python, venv.system)


@pytest.mark.parametrize("is_patched", [False, True])
def test_only_a_patched_build_searches_usr_local(shop, is_patched):
    _, site = install(shop, "3.12", prefix="usr")
    shop.write(site.parent / "site.py", 'PREFIXES.insert(0, "/usr/local")' * is_patched)
    local = "/usr/local/lib/python3.12/site-packages"
    shop.write(f".{local}/README.txt", "")
    system = symsim.System(root=shop.folder)

    sites = find_search_path(system, find_python(system, "/usr/bin/python3.12")).sites

    assert sites == [local] * is_patched + ["/usr/lib/python3.12/site-packages"]


def test_path_file_replaces_the_path_of_the_real_interpreter(venv):
    code = "import sys; print(*sys.path[2:4], sep='\\n')"
    stdlib = run(venv.python, "-E", "-c", code).stdout
    (venv.shop / "listed").mkdir()
    venv.shop.write(f"{venv.python}._pth", f"{stdlib}../../listed # a comment\n")
    venv.env = {"PYTHONPATH": venv.cwd}

    assert_same_path(venv.python, venv.system)


def test_path_on_windows(win):
    python = install_on_windows(win)
    usual = ["py/DLLs", "py/Lib", "py", "py/Lib/site-packages"]
    assert folders(win, python, PYTHONPATH="extra") == ["", "extra", *usual]

    win.write("py/python._pth", "unread")
    win.write("py/python311._pth", "Lib\r\n..\\app\r\n#import site\r\n")
    assert folders(win, python, PYTHONPATH="extra") == ["py/Lib", "app"]

    win.write("py/python311._pth", "Lib\r\nimport site\r\n")
    assert folders(win, python, PYTHONPATH="extra") == usual[1:]


@pytest.mark.parametrize(
    ("dll", "machine", "folder"),
    [
        ("python39.dll", "i686", "Python39"),
        ("python311.dll", "i686", "Python311-32"),
        ("python313t.dll", "aarch64", "Python313t-arm64"),
    ],
)
def test_user_site_on_windows_is_named_after_winver(win, dll, machine, folder):
    python = describe(install_on_windows(win, dll, machine=machine))
    system = symsim.System(env={"APPDATA": win.folder})

    assert user_site(system, python) == str(win / f"Python/{folder}/site-packages")


def test_windows_environment_starts_the_interpreter_that_made_it(win):
    install_on_windows(win, "python314.dll")
    threaded = install_on_windows(win, "python314t.dll", "python3.14t.exe")
    win.exe("env/Scripts/python.exe")
    win.write("env/pyvenv.cfg", f"home = {win / 'py'}\nexecutable = C:\\py\\python3.14t.exe\n")

    python = describe(win / "env")

    assert (python.program, python.suffixes[0]) == (str(threaded), ".cp314t-win_amd64.pyd")


def test_debug_build_on_windows_takes_only_debug_modules(win):
    python = describe(install_on_windows(win, "python311_d.dll", "python_d.exe").parent)

    assert python.suffixes == ("_d.cp311-win_amd64.pyd", "_d.pyd")
    assert python.accepts("/ext_d.pyd")
    assert not python.accepts("/ext.pyd")


@pytest.mark.parametrize(
    "folder", ["Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin"]
)
def test_conda_on_windows_adds_its_folders_of_dlls(win, folder):
    python = install_on_windows(win)
    dll = win.dll(f"py/{folder}/work.dll", "EXPORT int work(void) { return 0; }")
    source = "IMPORT int work(void); EXPORT int PyInit_ext(void) { return work(); }"
    win.dll("py/Lib/site-packages/ext.pyd", source, needs=[dll])
    assert imported(python, "ext") == ["missing-library"]

    win.write("py/conda-meta/history", "")
    assert imported(python, "ext") == []


def test_a_module_of_the_standard_library_on_windows_is_opened_in_its_own_python(win):
    install_on_windows(win)
    win.write("py/conda-meta/history", "")
    dll = win.dll("py/Library/bin/work.dll", "EXPORT int work(void) { return 0; }")
    source = "IMPORT int work(void); EXPORT int PyInit__ssl(void) { return work(); }"
    module = win.dll("py/DLLs/_ssl.pyd", source, needs=[dll])
    assert symsim.check(module).ok

    dll.unlink()
    assert symsim.check(module).verdict == "fail"
