"""Writes container images as Docker and the OCI layout store them."""

import hashlib
import io
import json
import tarfile
from dataclasses import dataclass


@dataclass
class Link:
    target: str
    hard: bool = False


@dataclass
class SetUid:
    content: bytes


@dataclass
class Capable:
    content: bytes


def tar(entries):
    """Return a tar archive. A value is bytes, a Link, a SetUid, a Capable, or None for a folder."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, value in entries.items():
            member, content = tarfile.TarInfo(name), b""
            if value is None:
                member.type = tarfile.DIRTYPE
            elif isinstance(value, Link):
                member.type = tarfile.LNKTYPE if value.hard else tarfile.SYMTYPE
                member.linkname = value.target
            else:
                content = value if isinstance(value, bytes) else value.content
                if isinstance(value, Capable):
                    member.pax_headers = {"SCHILY.xattr.security.capability": "\1\0\0\2\1"}
                member.mode = 0o4755 if isinstance(value, SetUid) else 0o755
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def docker_entries(layers, **config):
    entries = {f"{n}/layer.tar": layer for n, layer in enumerate(layers)}
    manifest = [{"Config": "c.json", "RepoTags": ["t:1"], "Layers": list(entries)}]
    entries["c.json"] = json.dumps({"config": config}).encode()
    return {**entries, "manifest.json": json.dumps(manifest).encode()}


def oci_entries(layers, **config):
    """An index within an index, with an attestation and a platform that was not pulled."""
    entries = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(content, **facts):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        entries[f"blobs/sha256/{digest}"] = data
        return {"digest": f"sha256:{digest}", "size": len(data), **facts}

    image = {"config": blob({"config": config}), "layers": list(map(blob, layers))}
    manifests = [
        {"digest": "sha256:" + "0" * 64, "platform": {"architecture": "s390x"}},
        blob({"config": blob({}), "layers": []}, platform={"architecture": "unknown"}),
        blob(image, platform={"os": "linux", "architecture": "amd64"}),
    ]
    entries["index.json"] = json.dumps({"manifests": [blob({"manifests": manifests})]}).encode()
    return entries
