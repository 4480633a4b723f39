"""Real programs that open plug-ins, recorded. Each ends by printing its own memory map."""

import re

import pytest

import symsim
from tests.evidence.programs import loaded_files, mapped_code
from tests.real.installs import conda, debian, npm, venv
from tests.support.tools import need

MAPS = "/proc/self/maps"
JAVA = f"""
public class Main {{
    public static void main(String[] words) throws Exception {{
        java.net.InetAddress.getLoopbackAddress();
        new java.awt.image.BufferedImage(1, 1, 1).getGraphics();
        System.out.print(java.nio.file.Files.readString(java.nio.file.Path.of("{MAPS}")));
    }}
}}
"""


def python(interpreter, modules):
    return [interpreter, "-c", f"import {modules}; print(open({MAPS!r}).read())"]


def node(package):
    module = npm(package) / package.partition("@")[0]
    script = f"require('{module}'); console.log(require('fs').readFileSync('{MAPS}', 'utf8'))"
    return [need("node"), "-e", script]


def php():
    usr = debian("php-cli", "php-mbstring", "php-mysql", "php-zip") / "usr"
    modules = next(usr.glob("lib/php/2*"))
    chosen = [
        f"-dextension={modules}/{name}.so" for name in ("mbstring", "mysqlnd", "mysqli", "zip")
    ]
    variable = f"LD_LIBRARY_PATH={usr}/lib/x86_64-linux-gnu"
    return [
        "env",
        variable,
        min(usr.glob("bin/php8*")),
        "-n",
        *chosen,
        "-r",
        f"readfile('{MAPS}');",
    ]


COMMANDS = {
    "python": lambda _: python(conda("python=3.12") / "bin/python", "ssl, sqlite3, ctypes, lzma"),
    "torch": lambda _: python(venv("torch==2.13.0", "numpy"), "torch"),
    "perl": lambda _: ["perl", "-MPOSIX", "-MList::Util", "-MSocket", "-pe", "", MAPS],
    "sharp": lambda _: node("sharp@0.33.5"),
    "onnxruntime": lambda _: node("onnxruntime-node@1.20.1"),
    "java": lambda shop: [conda("openjdk=21") / "bin/java", shop.write("Main.java", JAVA)],
    "ruby": lambda _: [conda("ruby") / "bin/ruby", "-ryaml", "-ropenssl", "-pe", "", MAPS],
    "php": lambda _: php(),
    "iconv": lambda _: ["iconv", "-f", "KOI8-R", "-t", "ISO-8859-15", MAPS],
    "gdb": lambda _: ["gdb", "-batch", "-ex", f"python import ssl; print(open({MAPS!r}).read())"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_replay_has_exactly_the_files_of_the_memory_map(shop, capfd, name):
    scan = symsim.run(COMMANDS[name](shop))
    maps = re.findall(r"(?m)^[0-9a-f]+-[0-9a-f]+ .*$", capfd.readouterr().out)
    report = scan.check()

    largest = max(scan.processes, key=lambda process: len(process.modules))
    assert any(module.step for module in largest.modules)
    assert loaded_files(largest) == mapped_code("\n".join(maps)), report
    assert not report.findings, report
    assert not [line for line in report.assumptions if "disagree" in line]
