"""Reads the parts of an manifest or of a program's configuration file that redirect DLLs."""

from __future__ import annotations

from xml.parsers import expat

from symsim._model.pe import Assembly, Manifest

MAX_MANIFEST_SIZE = 4 << 20

_DEPENDENCY = ["dependency", "dependentAssembly", "assemblyIdentity"]
_PROBING = ["windows", "assemblyBinding", "probing"]  # under "runtime" it is for .NET assemblies
_MAX_PRIVATE_PATHS = 9


def parse_manifest(data: bytes) -> Manifest:
    """Return a manifest's facts. What follows the root element is padding, and is ignored."""
    if len(data) > MAX_MANIFEST_SIZE:
        return Manifest(fault=f"it is over the limit of {MAX_MANIFEST_SIZE:,} bytes")
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.EntityDeclHandler = _refuse_entity
    fault = None
    try:
        parser.Parse(data.lstrip(b" \t\r\n"), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        fault = None if reader.is_complete else f"it is not well-formed XML: {error}"
    return Manifest(
        identity=reader.identity,
        dependencies=tuple(reader.dependencies),
        files=tuple(reader.files),
        private_paths=tuple(reader.private_paths[:_MAX_PRIVATE_PATHS]),
        fault=fault,
    )


def _refuse_entity(*_declaration: object) -> None:
    raise ValueError("it declares an entity")


class _Reader:
    def __init__(self) -> None:
        self.identity: Assembly | None = None
        self.dependencies: list[Assembly] = []
        self.files: list[str] = []
        self.private_paths: list[str] = []
        self.is_complete = False
        self._open: list[str] = []
        self._optional = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag.rpartition(":")[2])
        place = self._open[1:5]
        if place == ["assemblyIdentity"]:
            self.identity = _assembly(attributes, optional=False)
        elif place == ["file"] and attributes.get("name"):
            self.files.append(attributes["name"])
        elif place == _PROBING:
            paths = attributes.get("privatePath", "").split(";")
            self.private_paths += filter(None, map(str.strip, paths))
        elif place == ["dependency"]:
            self._optional = attributes.get("optional", "").lower() == "yes"
        elif place == _DEPENDENCY and attributes.get("name"):
            self.dependencies.append(_assembly(attributes, optional=self._optional))

    def end(self, _tag: str) -> None:
        self._open.pop()
        self.is_complete = not self._open


def _assembly(attributes: dict[str, str], *, optional: bool) -> Assembly:
    return Assembly(
        name=attributes.get("name", ""),
        version=attributes.get("version", ""),
        token=attributes.get("publicKeyToken", ""),
        architecture=attributes.get("processorArchitecture", ""),
        optional=optional,
    )
