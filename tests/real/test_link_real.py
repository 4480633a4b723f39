"""Links against large real libraries, judged by the real linkers."""

import re

import pytest

import symsim
from tests.link.bench import Bench, fix_of
from tests.real import installs
from tests.support.cli import only
from tests.support.tools import need

OPERATION = """
extern "C" void *TF_NewStatus();
namespace tensorflow { struct OpRegistry { static OpRegistry *Global(); }; }
bool run() { return TF_NewStatus() && tensorflow::OpRegistry::Global(); }
"""
PROGRAM = """
#include <iostream>
#include <google/protobuf/util/json_util.h>
#include "note.pb.h"
int main() {
  Note note;
  note.set_text("hello");
  std::string json;
  google::protobuf::util::MessageToJsonString(note, &json);
  std::cout << note.DebugString() << json;
}
"""


@pytest.fixture(scope="module")
def tensorflow():
    return installs.venv("tensorflow-cpu==2.18.0", no_deps=["tensorflow-text==2.15.0"]).parents[1]


def test_tensorflow_framework_gets_the_options_that_make_the_link_succeed(tensorflow, tmp_path):
    bench = Bench(tmp_path)
    bench.env["PATH"] = f"{tensorflow}/bin:{bench.env['PATH']}"
    bench.object("op.o", OPERATION, cxx=True)
    line = "g++ -shared -Wl,--no-undefined op.o"
    assert "cannot find -ltensorflow_framework" in bench.real(f"{line} -ltensorflow_framework").log
    finding = only(bench.check(f"{line} -ltensorflow_framework"), "missing-library")
    options = fix_of(finding).removeprefix("replace -ltensorflow_framework with ")
    assert re.fullmatch(
        r"-L\S+/site-packages/tensorflow -l:libtensorflow_framework\.so\.2", options
    )
    assert not bench.agree(f"{line} {options}", ok=True).findings


def test_find_names_the_library_of_a_tensorflow_symbol(tensorflow):
    (package,) = tensorflow.glob("lib/python*/site-packages/tensorflow")
    found = symsim.find_symbol("tensorflow::OpRegistry::Global()", package)
    assert found[0].path == str(package / "libtensorflow_framework.so.2")


@pytest.fixture(scope="module")
def protobuf(tmp_path_factory):
    need("/usr/include/google/protobuf/message.h")
    bench = Bench(tmp_path_factory.mktemp("protobuf"))
    bench.write("note.proto", 'syntax = "proto3"; message Note { string text = 1; }')
    bench.run("protoc", "--cpp_out=.", "note.proto")
    bench.write("main.cc", PROGRAM)
    bench.run("g++", "-c", "-g", "-ffunction-sections", "main.cc", "note.pb.cc")
    return bench


@pytest.mark.parametrize("ld", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("options", ["-static", "-static-libstdc++ -l:libprotobuf.a"])
def test_a_static_protobuf_program_takes_the_same_members(protobuf, ld, options):
    line = f"g++ -fuse-ld={ld} main.o note.pb.o {options} -lprotobuf -pthread"
    report = protobuf.agree(line, ok=True)
    assert report.findings == ()
    [assumption] = report.assumptions
    assert assumption.startswith("not checked for odr-violation: libprotobuf.a")
    assert len(protobuf.link(line).members) > 100


def test_protobuf_before_its_users_is_put_right(protobuf):
    line = "g++ -static -lprotobuf main.o note.pb.o -Wl,--gc-sections"
    protobuf.agree(line, ok=False)
    assert fix_of(only(protobuf.check(line), "unresolved-symbol")) == "move -lprotobuf to the end"
