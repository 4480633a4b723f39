"""--try-releases against a loopback index, which may misbehave."""

import base64
import hashlib
import http.server
import os
import re
import tempfile
import threading

import pytest
from symsim._packages.index_settings import read_index_settings

import symsim
from symsim._packages import downloads
from tests.cures.test_releases import family
from tests.cures.wheelhouse import first_command


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.strip("/").rpartition("/")[2]
        is_page = self.path.endswith("/")
        trouble = server.trouble if is_page == server.in_pages else None
        if server.password and self.headers["Authorization"] != server.password:
            return self.send_error(401)
        if trouble == "error":
            return self.send_error(503)
        if trouble == "silent":
            return server.is_over.wait()
        data = self.page(name) if is_page else (server.folder / name).read_bytes()
        data = {"garbage": b"\xff" * len(data), "flipped": data.replace(b"ELF", b"elf")}.get(
            trouble, data
        )
        span = server.has_ranges and re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")
        self.send_response(206 if span else 200)
        if span:
            start = int(span[1]) if span[1] else max(0, len(data) - int(span[2]))
            end = int(span[2]) + 1 if span[1] else len(data)
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(data)}")
            data = data[start:end]
        elif not is_page and "Range" not in self.headers:
            server.whole.append(name)
        self.send_header("Content-Type", "text/html" if is_page else "application/zip")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        while trouble == "trickle" and not server.is_over.wait(0.05):
            self.wfile.write(b" ")
        return self.wfile.write(data[: 100 if trouble == "cut" else None])

    def page(self, project):
        wheels = sorted(self.server.folder.glob(f"{project}-*.whl"))
        marks = (
            f"#sha256={hashlib.sha256(w.read_bytes()).hexdigest()}" * self.server.has_hashes
            for w in wheels
        )
        return "".join(
            f'<a href="/{w.name}{m}">x</a>' for w, m in zip(wheels, marks, strict=True)
        ).encode()

    def log_message(self, *_):
        pass


class Index(http.server.ThreadingHTTPServer):
    trouble = password = None
    in_pages, has_ranges, has_hashes = False, True, True

    def handle_error(self, *_):
        """A client that has given up is what the tests expect."""


@pytest.fixture
def index(house, monkeypatch):
    family(house)
    server = Index(("127.0.0.1", 0), Handler)
    server.folder, server.whole, server.is_over = house.folder, [], threading.Event()
    server.address = f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.delenv("PIP_FIND_LINKS")
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{server.address}/simple")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(tempfile, "tempdir", str(house.shop.write("tmp/kept", "").parent))
    yield server
    server.is_over.set()
    server.shutdown()
    server.server_close()


def diagnose(house):
    return house.venv.load("addon").check(try_releases=True)


@pytest.mark.parametrize("has_ranges", [True, False])
def test_only_the_wheels_that_are_needed_are_fetched(house, index, has_ranges):
    index.has_ranges = has_ranges

    fix = first_command(diagnose(house))

    assert [name[:9] for name in index.whole] == ["addon-2.0", "addon-3.0"][has_ranges:]
    assert os.listdir(house.shop / "tmp") == ["kept"]
    assert fix.tried and house.cures(fix, "addon")


@pytest.mark.parametrize(
    ("trouble", "in_pages", "said"),
    [
        ("down", True, "cannot be reached"),
        ("error", True, "answers 503"),
        ("silent", True, "is too slow"),
        ("trickle", True, "is too slow"),
        ("garbage", True, "cannot be read"),
        ("error", False, "answers 503"),
        ("trickle", False, "is too slow"),
        ("cut", False, "cannot be read"),
        ("flipped", False, "is corrupt: it lacks the hash"),
        ("garbage", False, "is corrupt: it is not a readable zip"),
        ("flipped", None, "is corrupt: it cannot be unpacked"),
        ("large", False, "would pass the limit"),
    ],
)
def test_a_bad_index_costs_only_the_suggestion(house, index, monkeypatch, trouble, in_pages, said):
    index.trouble, index.in_pages = trouble, bool(in_pages)
    index.has_hashes = in_pages is not None and trouble != "garbage"
    if "slow" in said:
        monkeypatch.setenv("PIP_TIMEOUT", "1")
    if trouble == "large":
        monkeypatch.setattr(downloads, "MAX_BYTES", 10_000)
    if trouble == "down":
        index.shutdown()
        index.server_close()

    report = diagnose(house)

    (finding,), (plain,) = report.findings, house.venv.load("addon").check().findings
    assert (finding.key, finding.fixes) == (plain.key, plain.fixes)
    assert re.search(f"other releases could not be tried: .*{said}", str(report)), report


@pytest.mark.parametrize("password", ["right", "wrong"])
def test_credentials_are_used_and_never_shown(house, index, monkeypatch, password):
    index.password = "Basic " + base64.b64encode(b"me:right").decode()
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(house.shop / "absent.conf"))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", " ")
    monkeypatch.setenv("PIP_FIND_LINKS", " ")
    url = f"http://me:{password}@{index.address}/simple"
    house.shop.write("env/pip.conf", f"[global]\nindex-url = {url}\n")

    report = diagnose(house)

    assert first_command(report).tried == (password == "right")
    assert ("answers 401" in str(report)) == (password == "wrong")
    assert f":{password}" not in report.render("json")


def test_a_dead_index_does_not_hide_a_folder_of_wheels(house, index, monkeypatch):
    index.trouble, index.in_pages = "error", True
    monkeypatch.setenv("PIP_FIND_LINKS", str(house.folder))

    report = diagnose(house)

    assert first_command(report).tried
    assert "not all could be tried" in str(report)


def test_settings_are_laid_over_each_other_as_pip_and_uv_do(shop):
    shop.write(
        "xdg/pip/pip.conf",
        "[global]\nindex-url = machine\ntimeout = 3\n[install]\nfind_links = a\n b",
    )
    shop.write(
        "home/.config/pip/pip.conf", "\ufeff[global]\r\nindex-url = user\r\nfind-links = c\r\n"
    )
    shop.write("app/.venv/pip.conf", "[global]\nno-index = yes\n")
    shop.write("app/pyproject.toml", '[[tool.uv.index]]\nurl = "own"\ndefault = true\n')
    env = {"HOME": str(shop / "home"), "XDG_CONFIG_DIRS": str(shop / "xdg"), "UV_INDEX": "n=more"}

    def read(uv=False, **more):
        return read_index_settings(env | more, str(shop / "app/.venv"), uv=uv)

    assert (read().index, read().find_links, read().uses_indexes) == ("user", ("a", "b"), False)
    assert (read(PIP_INDEX_URL="mine").index, read(PIP_DEFAULT_TIMEOUT="9").timeout) == ("mine", 9)
    assert read(PIP_CONFIG_FILE=os.devnull).index is None
    assert (read(uv=True).index, read(uv=True).extra_indexes) == ("own", ("more",))


def test_damaged_settings_of_uv_do_not_fall_back_on_the_public_index(shop):
    shop.write("uv.toml", 'index-url = "unclosed')
    with pytest.raises(symsim.SymsimError, match=r"uv\.toml: is not valid TOML"):
        read_index_settings({"HOME": str(shop.folder)}, str(shop / ".venv"), uv=True)
