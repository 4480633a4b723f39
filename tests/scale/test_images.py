import gc
import gzip
import json
import os
import tarfile
from pathlib import Path

import pytest
import zstandard

import symsim
from symsim import SymsimError, System
from symsim._fs.images import layers
from symsim._fs.system import files_of
from tests.support.cli import only, symsim_cli
from tests.support.images import Capable, Link, SetUid, docker_entries, oci_entries, tar
from tests.support.tools import need

LIBS = "usr/lib/x86_64-linux-gnu"


@pytest.fixture
def base(shop):
    """A lowest layer with a loader, a C library, a program and its library."""
    library = shop.library("libdep.so", "int dep;")
    app = shop.program("app", needs=[library])
    return {
        f"./{LIBS}": None,
        "lib": Link("usr/lib"),
        "lib64/ld-linux-x86-64.so.2": Link(f"/{LIBS}/ld.so"),
        f"{LIBS}/ld.so": Path(need("/lib64/ld-linux-x86-64.so.2")).read_bytes(),
        "lib/x86_64-linux-gnu/libc.so.6": Path(need(f"/{LIBS}/libc.so.6")).read_bytes(),
        "usr/lib/libdep.so": library.read_bytes(),
        "bin/app": app.read_bytes(),
    }


def docker(shop, *layers, **config):
    return shop.write("image.tar", tar(docker_entries(list(map(tar, layers)), **config)))


def paths(image, program="/bin/app"):
    return [module.path for module in symsim.load(program, system=System(root=image)).modules]


@pytest.mark.parametrize("layout", [docker_entries, oci_entries])
@pytest.mark.parametrize("outer", ["tar", "gzip", "folder"])
def test_each_way_of_storing_an_image_is_a_root(shop, base, layout, outer):
    upper = zstandard.compress(tar({"bin/twin": Link("bin/app", hard=True)}))
    entries = layout([gzip.compress(tar(base), 1), upper])
    if outer == "folder":
        for name, content in entries.items():
            shop.write(f"image/{name}", content)
    else:
        shop.write("image", gzip.compress(tar(entries), 1) if outer == "gzip" else tar(entries))

    assert paths(shop / "image", "/bin/twin")[:2] == ["/bin/twin", "/lib/libdep.so"]


def test_a_plain_archive_of_a_root_is_a_root(shop, base):
    assert "/lib/libdep.so" in paths(shop.write("export.tar", tar(base)))


def test_a_whiteout_removes_a_library(shop, base):
    image = docker(shop, base, {"usr/lib/.wh.libdep.so": b""})

    result = symsim_cli("check", "/bin/app", "--root", image)

    assert result.code == 1
    assert "libdep.so, needed by app, is not found" in result.out


def test_a_whiteout_of_a_folder_removes_what_lower_layers_put_in_it(shop, base):
    image = docker(shop, base, {"usr/lib/new": b"", "usr/.wh.lib": b""})

    assert not files_of(System(root=image)).exists("/usr/lib/libdep.so")


def test_layers_may_be_empty_or_start_with_a_skippable_frame(shop, base):
    skippable = b"\x50\x2a\x4d\x18\4\0\0\0\0\0\0\0" + zstandard.compress(tar(base))
    image = shop.write("image.tar", tar(docker_entries([skippable, gzip.compress(b"")])))

    assert "/lib/libdep.so" in paths(image)


def test_a_web_application_s_manifest_does_not_make_an_image(shop, base):
    export = shop.write("export.tar", tar({**base, "manifest.json": b'{"name": "shop"}'}))

    assert "/lib/libdep.so" in paths(export)


def test_a_damaged_header_in_a_layer_is_refused(shop, base):
    damaged = bytearray(tar({"a": b"", "b": b"", "usr/.wh.lib": b""}))
    damaged[515] = 65
    image = shop.write("image.tar", tar(docker_entries([tar(base), bytes(damaged)])))

    assert symsim_cli("check", "/bin/app", "--root", image).code == 2


def test_a_library_that_the_image_s_user_cannot_read_is_not_found(shop, base):
    private = tarfile.TarInfo("usr/lib/libdep.so")
    private.mode, private.size = 0o600, len(data := base["usr/lib/libdep.so"])
    layers = [tar(base), private.tobuf() + data + bytes(-len(data) % 512 + 1024)]
    images = (tar(docker_entries(layers, User=user)) for user in ("root", "1000"))
    roots = [shop.write(f"{number}.tar", image) for number, image in enumerate(images)]

    assert [symsim_cli("check", "/bin/app", "--root", root).code for root in roots] == [0, 1]


def test_an_opaque_folder_hides_only_the_layers_below(shop):
    upper = {"d/sub/new": b"", "d/.wh..wh..opq": b"", "d/later": b""}
    files = files_of(System(root=docker(shop, {"d/old": b"", "d/sub/old": b"", "e": b""}, upper)))

    assert sorted(files.walk("/")) == ["/d/later", "/d/sub/new", "/e"]


def test_the_image_s_variables_apply_and_can_be_overridden(shop, base):
    base["opt/x/libdep.so"] = base.pop("usr/lib/libdep.so")
    image = docker(shop, base, Env=["LD_LIBRARY_PATH=/opt/x"], WorkingDir="/bin")

    assert "/opt/x/libdep.so" in paths(image, "app")
    without = System(root=image, env={"LD_LIBRARY_PATH": ""})
    assert only(symsim.check("/bin/app", system=without), "missing-library")


def test_a_set_id_program_is_secure_but_not_set_id_on_disk(shop, base):
    base["bin/app"] = SetUid(base["bin/app"])
    base["opt/x/libdep.so"] = base["usr/lib/libdep.so"]
    system = System(root=docker(shop, base, Env=["LD_LIBRARY_PATH=/opt/x"]))

    assert symsim.load("/bin/app", system=system).modules[1].path == "/lib/libdep.so"
    assert not os.stat(files_of(system).locate("/bin/app")).st_mode & 0o7111


def test_workers_can_scan_an_image(shop, base):
    image = docker(shop, base, {"bin/twin": base["bin/app"], "usr/lib/.wh.libdep.so": b""})

    report = symsim.check("/bin", system=System(root=image))

    assert [finding.paths for finding in report.findings] == [("/bin/app", "/bin/twin")]


def test_no_member_reaches_outside(shop):
    victim = shop.write("host/keep", "mine")
    layer = {
        "../../../../../.." + str(victim): b"changed",
        "out": Link(str(shop / "elsewhere")),
        "out/planted": b"x",
        "up": Link("../" * 20),
        f"up{victim.parent}/.wh.keep": b"",
        "etc/.wh...": b"",
    }
    (shop / "elsewhere").mkdir()

    files = files_of(System(root=docker(shop, layer)))

    assert files.is_file("/out/planted")
    assert victim.read_text() == "mine"
    assert not list((shop / "elsewhere").iterdir())


@pytest.mark.parametrize("name", ["/(outside){}/planted", "/(outside){}/.wh.keep"])
def test_the_folder_for_outside_files_is_no_way_out(shop, name):
    victim = shop.write("host/keep", "mine")

    with pytest.raises(SymsimError, match="outside the image"):
        System(root=docker(shop, {name.format(victim.parent): b"x"}))

    assert os.listdir(victim.parent) == ["keep"]


def test_the_unpacked_files_go_with_the_system(shop):
    system = System(root=docker(shop, {"a": b""}))
    unpacked = files_of(system).locate("/a")
    assert os.path.exists(unpacked)

    del system
    gc.collect()

    assert not os.path.exists(unpacked)


def header(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("big")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT) + bytes(2048)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"not an archive" * 100, "tar archive"),
        (tar({"manifest.json": b"[{}]"}), "manifest is malformed"),
        (tar({"manifest.json": b'[{"Layers": ["gone"]}]'}), "layer gone is missing"),
        (tar({"manifest.json": b'[{"RepoTags": ["a"]}, {"RepoTags": ["b"]}]'}), "2 images"),
        (tar(docker_entries([tar({"a": bytes(9000)})[:4000]])), "cannot be unpacked"),
        (tar(docker_entries([header(1 << 40)])), "more than the limit"),
        (tar(docker_entries([header(1 << 32, tarfile.XHDTYPE)])), "over the limit"),
        (tar(docker_entries([tar({"d/" * 200 + "f": b""})])), "nest deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_image_is_refused_with_its_cause(shop, content, cause):
    image = shop.write("bad.tar", content)

    result = symsim_cli("check", "/bin/app", "--root", image)

    assert result.code == 2
    assert str(image) in result.err
    assert cause in result.err


def test_file_capabilities_survive_unpacking(shop, base):
    marked = tar({"bin/app": Capable(base["bin/app"]), "opt/libdep.so": base["usr/lib/libdep.so"]})
    image = shop.write(
        "i.tar", tar(docker_entries([tar(base), marked], Env=["LD_LIBRARY_PATH=/opt"]))
    )
    assert "/opt/libdep.so" not in paths(image)
    plain = docker(
        shop, base | {"opt/libdep.so": base["usr/lib/libdep.so"]}, Env=["LD_LIBRARY_PATH=/opt"]
    )
    assert "/opt/libdep.so" in paths(plain)


def test_links_need_no_privilege_on_the_host(shop, base, monkeypatch):
    expected = paths(docker(shop, base))
    monkeypatch.setattr(layers, "_HAS_LINKS", False)
    monkeypatch.delattr(os, "symlink")
    image = docker(shop, base | {"old": Link("bin")}, {"old": b"file", "new": Link("/bin")})
    files = files_of(System(root=image))
    assert paths(image) == expected
    assert (files.is_link("/new"), files.real_path("/new/app")) == (True, "/bin/app")
    assert (files.is_link("/old"), files.read_bytes("/old")) == (False, b"file")


@pytest.mark.parametrize(
    ("descriptor", "manifest"),
    [
        ({"platform": {"os": "windows", "architecture": "amd64"}}, {}),
        ({"platform": {"os": "linux", "architecture": "amd64", "variant": "v3"}}, {}),
        ({}, {"artifactType": "application/vnd.dev.sigstore.bundle.v0.3+json"}),
        ({}, {"layers": [{"mediaType": "application/vnd.dev.cosign.simplesigning.v1+json"}]}),
        ({"mediaType": "application/xml"}, None),
    ],
    ids=["system", "variant", "artifact", "signature", "unknown-type"],
)
def test_an_index_may_hold_more_than_the_image(shop, base, descriptor, manifest):
    entries = oci_entries([tar(base)])
    config = {"digest": "sha256:" + "1" * 64}
    other = (
        json.dumps({"config": config, "layers": []} | manifest) if manifest is not None else "<a/>"
    )
    index = json.loads(entries["index.json"])
    index["manifests"].insert(0, {"digest": "sha256:" + "2" * 64, **descriptor})
    entries |= {
        "index.json": json.dumps(index).encode(),
        "blobs/sha256/" + "2" * 64: other.encode(),
    }
    assert any(path.endswith("libdep.so") for path in paths(shop.write("i.tar", tar(entries))))
