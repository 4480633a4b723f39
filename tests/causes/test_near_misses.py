"""A plug-in is built against one framework and loaded with another."""

import pytest

import symsim
from symsim import Symbol, System
from symsim._rules.advice.differences import compare
from tests.support.cli import only
from tests.support.running import OPENER, causes, fixes, hints, really


def build(shop, header, call, definitions, *flags, plugin_flags=()):
    framework = shop.library("libframework.so", definitions, *flags, cxx=True)
    source = f'{header}\nextern "C" int run() {{ {call}; return 7; }}'
    plugin = shop.library(
        "plugin.so", source, *plugin_flags, needs=[framework], runpath="$ORIGIN", cxx=True
    )
    return shop.program("host", OPENER), plugin


def diagnose(host, plugin):
    assert "undefined symbol" in really(host, plugin).stderr
    return only(symsim.check(plugin, host=host, system=System()), "unresolved-symbol")


def test_a_changed_signature_is_named_and_rebuilding_cures_it(shop):
    declare = "namespace at { struct Tensor { int size(%s) const; int sizes() const; }; }"
    define = "int at::Tensor::size(long) const { return 1; } int at::Tensor::sizes() const {}"
    framework = declare % "long" + define
    host, plugin = build(shop, declare % "int", "at::Tensor().size(1)", framework)

    finding = diagnose(host, plugin)

    assert finding.symbols == ("_ZNK2at6Tensor4sizeEi",)
    assert "at::Tensor::size(int) const" in finding.message
    assert "in libframework.so it has other parameters" in causes(finding)
    assert "has:   at::Tensor::size(long) const" in causes(finding)
    assert "rebuild plugin.so against this libframework.so" in hints(finding, "try")[0]
    assert not fixes(finding)

    build(shop, declare % "long", "at::Tensor().size(1)", framework)
    assert really(host, plugin).stdout == "7\n"
    assert not symsim.check(plugin, host=host, system=System()).findings


@pytest.mark.parametrize(("ours", "theirs"), [(0, 1), (1, 0)])
def test_the_string_abi_is_named_and_the_flag_cures_it(shop, ours, theirs):
    header = "#include <string>\nvoid greet(const std::string &); std::string name();"
    framework = header + "void greet(const std::string &) {} std::string name() { return {}; }"

    def build_with(abi):
        flag = "-D_GLIBCXX_USE_CXX11_ABI=%d"
        return build(
            shop, header, "greet(name())", framework, flag % theirs, plugin_flags=[flag % abi]
        )

    finding = diagnose(*build_with(ours))

    assert f"plugin.so was built with _GLIBCXX_USE_CXX11_ABI={ours}" in causes(finding)
    assert "(all 2 symbols)" in causes(finding)
    assert f"-D_GLIBCXX_USE_CXX11_ABI={theirs}" in hints(finding, "try")[0]
    assert really(*build_with(theirs)).stdout == "7\n"


def test_what_the_cause_does_not_explain_is_listed_apart(shop):
    header = "namespace x { inline namespace v%d { void a(); void b(); void gone(); } }"
    framework = header % 2 + "void x::a() {} void x::b() {}"

    finding = diagnose(*build(shop, header % 1, "x::a(); x::b(); x::gone()", framework))

    assert "wants x::v1, and libframework.so has x::v2 (2 of 3 symbols)" in causes(finding)
    assert hints(finding, "note") == ["that does not explain 1 symbol:\nx::v1::gone()"]


@pytest.mark.parametrize(
    ("header", "call", "definitions", "words"),
    [
        ("int work(int);", "work(1)", 'extern "C" int work(int) {}', "wants a C++ name"),
        ('extern "C" int work(int);', "work(1)", "int work(int) {}", "wants a C name"),
        (
            "struct S { int get(); };",
            "S().get()",
            "struct S { int get() const; }; int S::get() const {}",
            "only in const",
        ),
        (
            'extern "C" void u_open_70();',
            "u_open_70()",
            'extern "C" void u_open_72() {}',
            "u_open_72",
        ),
        (
            "template <class T> void put(T);",
            "put(1.0)",
            "template <class T> void put(T) {} template void put(int);",
            "other arguments",
        ),
    ],
)
def test_each_difference_is_named(shop, header, call, definitions, words):
    assert words in causes(diagnose(*build(shop, header, call, definitions)))


def test_a_name_that_is_only_spelled_alike_is_no_near_miss(shop):
    definitions = "struct Foo { int set_value(); }; struct Bar { int get_value(); };"
    definitions += "int Foo::set_value() {} int Bar::get_value() {}"

    finding = diagnose(
        *build(shop, "struct Foo { int get_value(); };", "Foo().get_value()", definitions)
    )

    assert not causes(finding)


def test_another_version_node_is_named(shop):
    source = "void old(void) {} void f(void) {}"
    library = shop.library("libv.so", source, versions="V1 { old; f; }; V2 {} V1;")
    app = shop.program(
        "app", "void f(void); int main() { f(); }", needs=[library], runpath="$ORIGIN"
    )
    shop.library("libv.so", source, versions="V1 { old; }; V2 { f; } V1;")
    assert "undefined symbol: f, version V1" in really(app).stderr

    finding = only(symsim.check(app, system=System()), "unresolved-symbol")

    assert "app wants V1, and libv.so has it at V2" in causes(finding)
    assert "fails at first call" in finding.message


@pytest.mark.parametrize(
    ("wanted", "offered", "kind"),
    [
        (
            "_Z1fRKNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE",
            "_Z1fRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
            "standard-library",
        ),
        ("_Z1fRNSt3__113basic_ostreamIcNS_11char_traitsIcEEEE", "_Z1fRSo", "standard-library"),
        (
            "_ZN2tf3RunEN4absl12lts_202301256StatusE",
            "_ZN2tf3RunEN4absl12lts_202308026StatusE",
            "versioned-namespace",
        ),
        ("_ZN3lib1fEv", "_ZN3lib4beta1fEv", "namespace"),
        ("_work@8", "work", "decoration"),
        ("work@8", "_work@8", "decoration"),
        ("_ZN2ns4workEi", "?work@ns@@YAHH@Z", "compiler"),
        ("work", "?work@@YAHH@Z", "linkage"),
        ("?size@T@@QEBAHXZ", "?size@T@@QEBA_JXZ", "declaration"),
        ("?size@T@@QEBAHH@Z", "?size@T@@QEBAH_J@Z", "parameters"),
        ("?size@T@@QEAAHXZ", "?size@T@@QEBAHXZ", "qualifiers"),
        ("area", "?area@geo@@YAHH@Z", "linkage"),
        ("_ZN2fs4openEv", "open", None),
        ("_ZN2ns5countE", "_ZN2ns5countEv", "kind"),
        ("_ZN4File4openEv", "open", None),
        ("_ZN3Foo4sizeEv", "_ZN3Bar4sizeEv", None),
        ("_ZTV3Foo", "_ZTI3Foo", None),
        ("sha1", "sha256", None),
    ],
)
def test_names_are_compared_by_structure(wanted, offered, kind):
    difference = compare(Symbol(name=wanted), Symbol(name=offered))
    assert (difference and difference.kind) == kind


def test_a_c_name_with_the_namespace_s_version_joins_that_cause(shop):
    header = 'namespace x { inline namespace lts_N { void a(); } } extern "C" void Wake_lts_N();'
    framework = (header + "void x::a() {} void Wake_lts_N() {}").replace("_N", "_2")

    finding = diagnose(*build(shop, header.replace("_N", "_1"), "x::a(); Wake_lts_1()", framework))

    assert "has x::lts_2 (all 2 symbols)" in causes(finding)
