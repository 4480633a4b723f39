"""The two mistakes that manifests make with the Common Controls, an assembly of Windows.

comctl32.dll is version 5 unless a manifest asks for version 6: see Microsoft's "Enabling Visual
Styles", and the requirements on the pages of TaskDialog and TaskDialogIndirect.
"""

from __future__ import annotations

from collections.abc import Iterable

from symsim._model.pe import Assembly, PeBinary

_NAME = "microsoft.windows.common-controls"
_WORD_SIZES = {"x86": 32, "arm": 32, "amd64": 64, "arm64": 64, "ia64": 64}
_ONLY_IN_6 = {
    "TaskDialog": "TaskDialog",
    "#344": "TaskDialog",
    "TaskDialogIndirect": "TaskDialogIndirect",
    "#345": "TaskDialogIndirect",
}


def names_version_6(assemblies: Iterable[Assembly]) -> bool:
    """Tell whether some manifests ask for version 6."""
    return any(each.name.lower() == _NAME and each.version.startswith("6") for each in assemblies)


def imports_of_version_6(binary: PeBinary) -> dict[str, str]:
    """Return a file's load-time imports that only version 6 has, each with its function's name."""
    return {name: _ONLY_IN_6[name] for name in _from_comctl32(binary) if name in _ONLY_IN_6}


def wrong_architecture(binary: PeBinary, assemblies: Iterable[Assembly]) -> str | None:
    """Return the architecture that a file names for the controls, if it cannot load that one.

    A program's manifest governs the whole process, and a DLL's only that DLL's imports.
    """
    if binary.is_any_cpu or not (binary.kind == "program" or _from_comctl32(binary)):
        return None
    named = (each.architecture for each in assemblies if each.name.lower() == _NAME)
    return next((a for a in named if _WORD_SIZES.get(a.lower(), binary.bits) != binary.bits), None)


def _from_comctl32(binary: PeBinary) -> list[str]:
    requests = (r for r in binary.requests if r.library.lower() == "comctl32.dll" and not r.delayed)
    return [name for request in requests for name in request.hints]
