"""Finds an image's layers and settings, by Docker's manifest.json or the OCI index.json."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable
from typing import IO, Any

import attrs

from symsim._fs.cpu import host_cpu
from symsim._model.errors import FileError

MAX_LAYERS = 1024
_MAX_JSON = 8 << 20
_MAX_INDEXES = 256
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "x86": "386", "ppc64": "ppc64le"}
_PLATFORM_KEYS = ("os", "architecture", "variant", "os.version")
# The OCI's media types, and Docker's.
_MANIFEST_TYPES = re.compile(
    r"\.oci\.image\.(?:index|manifest)\.|\.docker\.distribution\.manifest\."
)
_CONFIG_TYPES = re.compile(r"\.oci\.image\.config\.|\.docker\.container\.image\.")
_LAYER_TYPES = re.compile(r"\.oci\.image\.layer\.|\.docker\.image\.rootfs\.")

OpenMember = Callable[[str], IO[bytes] | None]


@attrs.frozen(kw_only=True)
class Manifest:
    """An image's layers, lowest first, and what a container starts with."""

    layers: tuple[str, ...]
    env: tuple[tuple[str, str], ...] = ()
    cwd: str | None = None
    user: str = ""
    command: tuple[str, ...] = ()


def holds_image(open_member: OpenMember) -> bool:
    """Tell an image from other files: a web application has a manifest.json too."""
    for name, sign in (("manifest.json", rb"\A\s*\["), ("index.json", rb'"manifests"')):
        with open_member(name) or io.BytesIO() as stream:
            if re.search(sign, stream.read(_MAX_JSON)):
                return True
    return False


def read_manifest(open_member: OpenMember, path: str) -> Manifest | None:
    """Return the manifest of the one image in an archive or folder; None if it holds no image."""

    def load(name: str) -> Any:
        stream = open_member(name)
        if stream is None:
            return None
        with stream:
            return json.loads(stream.read(_MAX_JSON))

    if not holds_image(open_member):
        return None
    try:
        if isinstance(images := load("manifest.json"), list):
            _require_one([", ".join(i.get("RepoTags") or ["untagged"]) for i in images], path)
            layers, config = images[0]["Layers"], images[0].get("Config")
        else:
            image = _choose_image(load("index.json"), load, path)
            layers, config = [_blob(layer) for layer in image["layers"]], _blob(image["config"])
        if not isinstance(layers, list) or len(layers) > MAX_LAYERS:
            raise FileError(path, f"its layers are not a list of at most {MAX_LAYERS:,}")
        settings = ((config and load(config)) or {}).get("config") or {}
        variables = (entry.partition("=") for entry in settings.get("Env") or ())
        return Manifest(
            layers=tuple(map(str, layers)),
            env=tuple((name, value) for name, _, value in variables),
            cwd=str(settings.get("WorkingDir") or "/"),
            user=str(settings.get("User") or ""),
            command=tuple(str(w) for key in ("Entrypoint", "Cmd") for w in settings.get(key) or ()),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise FileError(path, f"its image manifest is malformed ({cause})") from None


def _blob(descriptor: Any) -> str:
    digest = descriptor["digest"]
    if not re.fullmatch(r"[a-z0-9]+:[0-9a-f]+", digest):
        raise ValueError(f"{digest!r} is no digest")
    return "blobs/" + str(digest).replace(":", "/")


def _choose_image(index: Any, load: Callable[[str], Any], path: str) -> Any:
    """Pick among the platforms that are present: Linux, this machine, and its plainest variant.

    The specification of the index has a reader pass over the media types that it does not know.
    """
    pending = list(index["manifests"])
    by_platform: dict[tuple[str, ...], dict[str, Any]] = {}
    for count, descriptor in enumerate(pending):
        if count > _MAX_INDEXES:
            raise FileError(path, f"it lists more than the limit of {_MAX_INDEXES} manifests")
        is_known = _is_of_type(descriptor, _MANIFEST_TYPES) and "artifactType" not in descriptor
        content = load(_blob(descriptor)) if is_known else None
        if content is None:  # or it was not pulled
            continue
        if "manifests" in content:
            pending += content["manifests"]
        elif _is_runnable(content):
            stated = descriptor.get("platform") or load(_blob(content["config"])) or {}
            platform = tuple(str(stated.get(key, "")) for key in _PLATFORM_KEYS)
            if platform[1] != "unknown":  # an attestation
                by_platform.setdefault(platform, {})[descriptor["digest"]] = content
    ours = _GO_ARCHITECTURES.get(host_cpu().machine, host_cpu().machine)
    ranked = sorted(by_platform, key=lambda each: (each[0] not in ("linux", ""), each[1] != ours))
    alike = [each for each in ranked if each[:2] == ranked[0][:2]]
    images = by_platform[min(alike)] if alike else {}
    _require_one(list(images), path)
    return next(iter(images.values()))


def _is_runnable(manifest: Any) -> bool:
    """Tell an image from a signature, a bill of materials or another artifact."""
    is_artifact = "artifactType" in manifest or not _is_of_type(manifest["config"], _CONFIG_TYPES)
    return not is_artifact and all(_is_of_type(each, _LAYER_TYPES) for each in manifest["layers"])


def _is_of_type(descriptor: Any, types: re.Pattern[str]) -> bool:
    return "mediaType" not in descriptor or types.search(descriptor["mediaType"]) is not None


def _require_one(names: list[str], path: str) -> None:
    if not names:
        raise FileError(path, "it holds no image")
    if len(names) > 1:
        raise FileError(path, f"it holds {len(names)} images ({'; '.join(names)}); save only one")
