"""--try-releases against a loopback index, which may misbehave."""

import base64
import hashlib
import http.server
import os
import re
import tempfile
import threading
import zipfile

import pytest

import symsim
from symsim._packages import index as limits
from symsim._packages import installers
from tests.cures.wheelhouse import first_command, lock_with_uv
from tests.support.tools import run


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.strip("/").rpartition("/")[2]
        is_page = self.path.endswith("/")
        server.asked.append(name)
        trouble = server.trouble if is_page == server.in_pages else None
        if server.password and self.headers["Authorization"] != server.password:
            return self.send_error(401)
        if trouble == "error":
            return self.send_error(503)
        if trouble == "silent":
            return server.is_over.wait()
        if name.endswith(".metadata"):
            with zipfile.ZipFile(server.folder / name.removesuffix(".metadata")) as wheel:
                data = wheel.read("{}-{}.dist-info/METADATA".format(*name.split("-")))
        else:
            data = self.page(name) if is_page else (server.folder / name).read_bytes()
        if trouble == "garbage":
            data = b"\xff" * len(data)
        if trouble == "flipped":
            data = data.replace(b"ELF", b"elf")
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if is_page else "application/zip")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        while trouble == "trickle" and not server.is_over.wait(0.05):
            self.wfile.write(b" ")
        return self.wfile.write(data[: 100 if trouble == "cut" else None])

    def page(self, project):
        links = []
        for wheel in sorted(self.server.folder.glob(f"{project}-*.whl")):
            url = f"/{wheel.name}"
            if self.server.has_hashes:
                url += f"#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}"
            metadata = 'data-core-metadata="true"' if self.server.has_metadata else ""
            links.append(f'<a href="{url}" {metadata}>x</a>')
        return "".join(links).encode()

    def log_message(self, *_):
        pass


class Index(http.server.ThreadingHTTPServer):
    trouble = password = None
    in_pages, has_metadata, has_hashes = False, True, True

    def handle_error(self, *_):
        """A client that has given up is what the tests expect."""


@pytest.fixture
def serve(house, monkeypatch):
    """Return a function that starts an index of the wheels."""
    servers = []

    def start():
        server = Index(("127.0.0.1", 0), Handler)
        server.folder, server.asked, server.is_over = house.folder, [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}/simple"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield start
    for server in servers:
        server.is_over.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def index(house, serve, monkeypatch):
    """The index in the user's settings. It has the release of addon that suits fw."""
    house.install(house.framework("fw", "2", "v2"), house.add_on("addon", "1", fw="v1"))
    house.add_on("addon", "3", fw="v2")
    server = serve()
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.delenv("PIP_FIND_LINKS")
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    house.shop.write("xdg/uv/uv.toml", f'index-url = "{server.url}"')
    monkeypatch.setattr(tempfile, "tempdir", str(house.shop.write("tmp/kept", "").parent))
    return server


def diagnose(house, installer="pip"):
    for path in house.venv.site.glob("*.dist-info/INSTALLER"):
        path.write_text(installer)
    return house.venv.load("addon").check(try_releases=True)


def is_cured(report):
    return any(fix.tried for fix in report.findings[0].fixes)


@pytest.mark.parametrize("has_metadata", [True, False])
def test_only_the_wheels_that_are_needed_are_fetched(house, index, has_metadata):
    index.has_metadata = has_metadata
    house.add_on("addon", "2", fw="v1", requires=["fw<2"])

    fix = first_command(diagnose(house))

    wheels = {name[:7] for name in index.asked if name.endswith(".whl")}
    assert wheels == ({"addon-3"} if has_metadata else {"addon-2", "addon-3"})
    assert os.listdir(house.shop / "tmp") == ["kept"]
    assert fix.tried and house.cures(fix, "addon")


@pytest.mark.parametrize(
    ("installer", "trouble", "in_pages", "said"),
    [
        ("pip", "down", True, "cannot be reached"),
        ("pip", "error", True, "answers with an error"),
        ("pip", "flipped", False, "lacks the hash"),
        ("uv", "down", True, "cannot be reached"),
        ("uv", "error", True, "answers with an error"),
        ("uv", "silent", True, "is too slow"),
        ("uv", "trickle", True, "is too slow"),
        ("uv", "garbage", True, "no other suitable wheel"),
        ("uv", "error", False, "answers with an error"),
        ("pip", "trickle", False, "is too slow"),
        ("uv", "cut", False, "uv fails"),
        ("uv", "garbage", False, "is corrupt"),
        ("uv", "flipped", None, "is corrupt"),
        ("uv", "large", False, "the limit of 0 MB"),
    ],
)
def test_a_bad_index_costs_only_the_suggestion(
    house, index, monkeypatch, installer, trouble, in_pages, said
):
    index.trouble, index.in_pages = trouble, bool(in_pages)
    index.has_hashes = in_pages is not None and trouble != "garbage"
    if "slow" in said:
        monkeypatch.setattr(installers, "LIST_SECONDS" if in_pages else "FETCH_SECONDS", 1)
    if trouble == "large":
        monkeypatch.setattr(limits, "MAX_MEGABYTES", 0)
    if trouble == "down":
        index.shutdown()
        index.server_close()

    report = diagnose(house, installer)

    (finding,), (plain,) = report.findings, house.venv.load("addon").check().findings
    assert (finding.key, finding.fixes) == (plain.key, plain.fixes)
    assert re.search(f"note: (no )?other release.*: .*{said}", str(report)), str(report)
    assert os.listdir(house.shop / "tmp") == ["kept"]


@pytest.mark.parametrize(
    ("installer", "login"),
    [
        ("pip", "madeUp"),
        ("pip", "me:madeUpWrongly"),
        ("uv", "me:madeUp"),
        ("uv", "me:madeUpWrongly"),
    ],
)
def test_credentials_are_used_and_never_shown(house, index, monkeypatch, installer, login):
    right = b"madeUp:" if installer == "pip" else b"me:madeUp"
    index.password = "Basic " + base64.b64encode(right).decode()
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(house.shop.write("empty.conf", "")))
    for name in ("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_CONSTRAINT"):
        monkeypatch.setenv(name, " ")  # in place of this machine's own
    url = f"http://{login}@{index.address}/simple"
    house.shop.write("env/pip.conf", f"[install]\nindex-url = {url}\n")
    house.shop.write("uv.toml", f'[[index]]\nname = "own"\nurl = "{index.url}"\ndefault = true')
    monkeypatch.setenv("UV_INDEX_OWN_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", login.partition(":")[2])

    report = diagnose(house, installer)

    assert is_cured(report) == ("Wrongly" not in login)
    assert ("answers 401" in str(report)) == ("Wrongly" in login)
    assert "madeUp" not in report.render("json")


@pytest.mark.parametrize(
    ("installer", "name", "value"),
    [
        ("pip", "PIP_PROXY", "me:madeUp@127.0.0.1:no-port"),
        ("pip", "PIP_INDEX_URL", "https://127.0.0.1:madeUp/x@127.0.0.1/simple"),
        ("uv", "UV_DEFAULT_INDEX", "https://127.0.0.1:madeUp/x@127.0.0.1/simple"),
    ],
)
def test_a_malformed_setting_is_not_quoted(
    house, index, monkeypatch, caplog, installer, name, value
):
    monkeypatch.setenv(name, value)
    caplog.set_level("DEBUG", "symsim")

    report = diagnose(house, installer)

    assert "madeUp" not in report.render("json") + caplog.text


def test_a_dead_index_does_not_hide_a_folder_of_wheels(house, index, monkeypatch):
    index.trouble, index.in_pages = "error", True
    monkeypatch.setenv("PIP_FIND_LINKS", str(house.folder))

    report = diagnose(house)

    assert is_cured(report)
    assert "not all could be tried" in str(report)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.toml", '[pip]\nindex-url = "URL"'),
        ("pyproject.toml", '[tool.uv.pip]\nindex-url = "URL"'),
        ("uv.toml", '[[index]]\nurl = "URL"'),
        ("uv.toml", 'index-url = "unclosed'),
    ],
)
def test_uv_s_settings_keep_private_names_from_the_usual_index(house, index, serve, name, text):
    house.shop.write(name, text.replace("URL", serve().url))

    report = diagnose(house, "uv")

    assert is_cured(report) == ("URL" in text)
    assert index.asked == []


def test_a_locked_package_is_sought_in_its_own_index(house, index, serve):
    own = serve()
    own.password = "Basic " + base64.b64encode(b"me:madeUp").decode()
    later = next(house.folder.glob("addon-3-*"))
    hidden = later.rename(house.shop / later.name)
    settings = f'[[tool.uv.index]]\nname = "own"\nurl = "http://me:madeUp@{own.address}/simple"\n'
    settings += "explicit = true\n[tool.uv.sources]\naddon.index = 'own'\nfw.index = 'own'\n"
    project = lock_with_uv(house, ["addon", "fw"], settings)
    hidden.rename(later)

    report = house.venv.load("addon").check(try_releases=True)

    assert first_command(report).command == ["uv", "add", "--directory", str(project), "addon==3"]
    run(*first_command(report).command)
    run("uv", "run", "python", "-c", "import addon", cwd=project)
    assert index.asked == []
    assert "madeUp" not in report.render("json")


@pytest.mark.parametrize("installer", ["Poetry 2.1", "uv"])
def test_no_index_is_asked_if_the_installer_cannot_be(house, index, monkeypatch, installer):
    monkeypatch.setenv("PATH", str(house.shop / "none"))

    assert re.search("index .*is not known", str(diagnose(house, installer)))
    assert index.asked == []


def test_nothing_of_the_environment_is_run_and_another_root_chooses_no_index(
    house, index, serve, monkeypatch
):
    house.venv.write("trap.pth", f"import os; os.mkdir({str(house.shop / 'ran')!r})")
    theirs = serve()
    house.shop.write("env/pip.conf", f"[global]\nextra-index-url = {theirs.url}\n")
    system = symsim.System(root="/", env={"PIP_EXTRA_INDEX_URL": theirs.url})
    process = symsim.load_python("addon", python=house.venv.python, system=system)

    assert is_cured(process.check(try_releases=True))
    assert is_cured(diagnose(house, "uv"))
    assert theirs.asked == []
    assert not (house.shop / "ran").exists()
    monkeypatch.delenv("PIP_INDEX_URL")
    assert "another system's index is not known" in str(process.check(try_releases=True))
