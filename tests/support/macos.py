"""Builds Mach-O files from a few lines of source, with clang and ld64.lld."""

import itertools
import zipfile
from pathlib import Path

from tests.support.tools import need, run

LIBSYSTEM = """--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '%s'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ dyld_stub_binder, _puts, _malloc, _dlopen, __tlv_bootstrap, ___stack_chk_fail ]
...
"""
LOOK_UP = ("-undefined", "dynamic_lookup")


class MacWorkshop:
    """``chained`` chooses chained fixups in place of the older opcodes."""

    def __init__(self, folder, *, chained=False):
        self.folder, self.chained = Path(folder), chained
        self._numbers = itertools.count()
        self._system = self.stub("/usr/lib/libSystem.B.dylib")

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def stub(self, install_name):
        """Return something to link with, for a library that is not there."""
        return self.write(f".work/{next(self._numbers)}.tbd", LIBSYSTEM % install_name)

    def program(self, name, source="int main() { return 0; }", *flags, **options):
        return self._link(name, source, "-execute", *flags, **options)

    def dylib(self, name, source="", *flags, install_name=None, **options):
        own = install_name or f"@rpath/{Path(name).name}"
        return self._link(name, source, "-dylib", "-install_name", own, *flags, **options)

    def bundle(self, name, source="", *flags, **options):
        return self._link(name, source, "-bundle", *flags, **options)

    def extension(self, name, body="", *flags, **options):
        module = Path(name).name
        source = f"void *PyModule_Create2(); void *PyInit_{module}() {{ {body}; return PyModule_Create2(); }}"  # noqa: E501
        return self.bundle(f"{name}.cpython-311-darwin.so", source, *LOOK_UP, *flags, **options)

    def wheel(self, project, tag, folder):
        """Pack the files below a folder."""
        top, info = self.folder / folder, f"{project}-1.0.dist-info"
        members = [str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()]
        path = self.folder / "dist" / f"{project}-1.0-cp311-cp311-{tag}.whl"
        path.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            for member in members:
                archive.write(top / member, member)
            archive.writestr(f"{info}/METADATA", f"Name: {project}\nVersion: 1.0\n")
            archive.writestr(f"{info}/RECORD", "".join(f"{member},,\n" for member in members))
        return path

    def _link(
        self, name, source, *flags, needs=(), rpaths=(), archs=("arm64",), cxx=False,
        oldest="11.0", sdk="14.0",
    ):  # fmt: skip
        """``source`` may be a dict, with a text for each architecture."""
        output, parts = self.folder / name, []
        output.parent.mkdir(parents=True, exist_ok=True)
        for arch in archs:
            text = source[arch] if isinstance(source, dict) else source
            code = self.write(f".work/{next(self._numbers)}.{'cpp' if cxx else 'c'}", text)
            lenient = ("-w", "-fno-exceptions", "-fno-stack-protector")
            target = f"--target={arch}-apple-macos{oldest}"
            run(need("clang"), target, *lenient, "-c", code, "-o", f"{code}.o")
            parts.append(f"{code}.out")
            run(
                need("ld64.lld-16"),
                *("-arch", arch, "-platform_version", "macos", oldest, sdk),
                "-fixup_chains" if self.chained else "-no_fixup_chains",
                *(word for rpath in rpaths for word in ("-rpath", rpath)),
                *(f"{code}.o", *flags, *needs, self._system, "-o", parts[-1]),
            )
        if parts[1:]:
            run(need("llvm-lipo-14"), "-create", *parts, "-output", output)
        else:
            Path(parts[0]).rename(output)
        return output
