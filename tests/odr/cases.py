"""Programs of two source files that break the One Definition Rule, and sound ones that look alike.

``header`` comes first in both files. ``a`` is the library, compiled with -DA, and ``b`` has main.
Each program exits with 0 if it behaves as its source reads. API marks what the library exports.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """``says`` is in the finding. A pair of headers is two files, ``a/x.h`` and ``b/x.h``."""

    name: str
    header: str | tuple[str, str]
    a: str
    b: str
    says: str = ""
    flags: tuple[str, str] = ("", "")
    only: tuple[str, ...] = ()  # the builds in which it misbehaves or makes sense, if not all


MERGING = ("gcc", "clang", "msvc", "gcc-so", "clang-so")  # two DLLs never share an inline function
ELF = ("gcc", "clang", "gcc-so", "clang-so")
SHARED = ("gcc-so", "clang-so", "msvc-dll")


def either(a, b):
    return f"\n#ifdef A\n{a}\n#else\n{b}\n#endif\n"


def layout(name, header, says, *, read="s->y", write="s.y = 7", **options):
    """The program fills an S, and the library reads it."""
    a = f"API int get(S *s) {{ return {read}; }}"
    b = f"API int get(S *); int main() {{ static S s; {write}; return get(&s) != 7; }}"
    return Case(name, header, a, b, says, **options)


def function(name, header, says, *, call="f(3)", gives=(4, 5), only=MERGING, **options):
    """Each file calls an inline function, and expects the result of its own definition."""
    a = f"API int get() {{ return {call}; }}"
    b = f"API int get(); int main() {{ return get() != {gives[0]} || {call} != {gives[1]}; }}"
    return Case(name, header, a, b, says, only=only, **options)


STEP = either("#define STEP 1", "#define STEP 2")
NOINLINE = "__attribute__((noinline)) "
VIRTUALS = ("virtual int f() { return 7; }", "virtual int g() { return 1; }")
EXTRA = f"struct S {{{either('', 'int extra;')} int y; }};"

VIOLATIONS = [
    layout("member under a macro", EXTRA, "int32 extra at offset 0"),
    layout(
        "members swapped", ("struct S { int x, y; };", "struct S { int y, x; };"), "x at offset 0"
    ),
    layout("member's type", f"struct S {{{either('float', 'int')} y; }};", "float32 y"),
    layout("array's length", f"{STEP} struct S {{ int x[STEP]; int y; }};", "8 bytes in"),
    layout(
        "packing",
        either("#pragma pack(1)", "") + "struct S { char x; int y; };",
        "y at offset 1",
    ),
    layout(
        "alignment",
        f"struct S {{ int x; {either('alignas(16)', '')} int y; }};",
        "y at offset 16",
    ),
    layout("bit field", f"{STEP} struct S {{ int x : STEP, y : 8; }};", "1-bit field x"),
    layout(
        "base added",
        f"struct B {{ int x; }}; struct S {either('', ': B')} {{ int y; }};",
        "base B at offset 0",
    ),
    layout(
        "bases swapped",
        f"struct X {{ int x; }}; struct Y {{ int y; }}; struct S : {either('X, Y', 'Y, X')} {{}};",
        "base X at offset 0",
    ),
    layout(
        "virtual slots swapped",
        f"struct S {{{either(' '.join(VIRTUALS), ' '.join(VIRTUALS[::-1]))}}};",
        "virtual f() in slot 0",
        read="S().g() * s->f()",
        write="",
    ),
    layout(
        "vtable pointer added",
        f"struct S {{{either('', VIRTUALS[0])} int y; }};",
        "y at offset 8",
    ),
    layout(
        "enumerator's value",
        f"enum S {{ NONE, {either('', 'INSERTED,')} LAST }};",
        "LAST = 1",
        read="*s == LAST ? 7 : 0",
        write="s = LAST",
    ),
    layout(
        "enum's size",
        f"enum class E : {either('char', 'int')} {{ ONE }}; struct S {{ E e; char y; }};",
        "E has two layouts",
    ),
    layout(
        "union",
        f"{STEP} union U {{ int i; int v[STEP]; }}; struct S {{ U u; int y; }};",
        "U has two layouts",
    ),
    layout(
        "nested class, behind a pointer",
        f"namespace n {{ struct O {{ {EXTRA} S *p; }}; }} using S = n::O;",
        "n::O::S has two layouts",
        read="s->p->y",
        write="static n::O::S t; t.y = 7; s.p = &t",
    ),
    layout(
        "class template",
        f"template <class T> struct V {{{either('', 'T extra;')} T y; }}; using S = V<int>;",
        "V<int> has two layouts",
    ),
    layout("typedef of a struct", f"typedef struct {{{either('', 'int x;')} int y; }} S;", "S has"),
    Case(
        "return value",
        EXTRA,
        "API S *make() { static S s[2] = {{7}}; return s; }",
        "API S *make(); int main() { S mine{}; return make()->y != 7 + mine.y; }",
        "make",
    ),
    Case(
        "extern C function",
        EXTRA,
        'extern "C" API int get(S *s) { return s->y; }',
        'extern "C" API int get(S *); int main() { S s{}; s.y = 7; return get(&s) != 7; }',
        "crosses through get",
    ),
    Case(
        "global variable",
        EXTRA,
        "extern API S all[2]; S all[2] = {{7}};",
        "extern API S all[2]; int main() { S mine{}; return all[0].y != 7 + mine.y; }",
        "all",
    ),
    Case(
        "two helpers with one name",
        "",
        "struct H { int n; H() : n(7) {} }; API int get() { return H().n; }",
        "struct H { short m, n; H() : m(1), n(2) {} };\n"
        "API int get(); int main() { return get() != 7 || H().n != 2; }",
        "H has two layouts",
        only=MERGING,
    ),
    function(
        "two bodies",
        ("inline int f(int x) { return x + 1; }", "\ninline int f(int x) { return x * x - 4; }"),
        "x * x - 4",
    ),
    function(
        "two bodies of one size",
        ("inline int f(int x) { return x + 1; }", "\ninline int f(int x) { return x + 2; }"),
        "x + 2",
    ),
    function("macro in a body", STEP + "inline int f(int x) { return x + STEP; }", "at byte"),
    function(
        "macro in an optimised body",
        f"{STEP}{NOINLINE}inline int f(volatile int x) {{ return x + STEP * 10; }}",
        "at byte",
        gives=(13, 23),
        flags=("-O2", "-O2"),
    ),
    function(
        "macro that resizes an optimised body",
        f"{STEP}{NOINLINE}inline int f(volatile int x) {{ return x + STEP * 100; }}",
        "at byte",
        gives=(103, 203),
        flags=("-O2", "-O2"),
        only=("gcc", "gcc-so"),  # Clang does not record its level, which could be the cause
    ),
    function(
        "statement under a macro",
        f"inline int f(int x) {{{either('', 'x = x * 2 - 2;')} return x + 1; }}",
        "at byte",
    ),
    function(
        "string under a macro",
        f"inline const char *f() {{ return {either('QUOTE(old)', 'QUOTE(new)')}; }}",
        '"old"',
        call="*f()",
        gives=("'o'", "'n'"),
    ),
    function(
        "callee under a macro",
        "inline int g() { return 4; } inline int h() { return 5; }\n"
        f"inline int f(int) {{ return {either('g()', 'h()')}; }}",
        "g(",
    ),
    function(
        "function template",
        STEP + "template <class T> T f(T x) { return x + STEP; }",
        "f<int>",
    ),
    function(
        "specialisation seen by one file",
        "template <class T> T f(T x) { return x + 1; }"
        + either("", "template <> inline int f(int x) { return x + 2; }"),
        "x + 2",
    ),
    function(
        "two bodies, two optimisation levels",
        (
            NOINLINE + "inline int f(volatile int x) { return x + 1; }",
            NOINLINE + "\ninline int f(volatile int x) { return x + 2; }",
        ),
        "x + 2",
        flags=("-O0", "-O2"),
    ),
]

# Violations that the debug information does not prove. The report says what it could not check.
UNDECIDED = [
    function(
        "macro in a body, two optimisation levels",
        f"{STEP}{NOINLINE}inline int f(volatile int x) {{ return x + STEP; }}",
        "inline functions whose copies differ",
        flags=("-O0", "-O2"),
    ),
    Case(
        "class whose vtable is in the other file",
        f"struct S {{ virtual int key(); {either('', 'int extra;')} int y; }};",
        "int S::key() { return 0; } API S *make() { static S s[2]; s->y = 7; return s; }",
        "API S *make(); int main() { S *s = make(); return s->y != 7; }",
        "classes whose layout a file does not record",
    ),
]

ADD = NOINLINE + "inline int f(volatile int x) { int n = 0; while (x) n += x = x - 1; return n; }"
LOGS = """inline void at(const char *, int) {}
inline int f(int x) { at(__FILE__, __LINE__); return x; }"""
RICH = """
struct B { virtual ~B() {} virtual int v(int) { return 0; } virtual int v(char) { return 0; } };
enum class E : signed char { LOW = -1, HIGH = 100 }; enum Wide { TOP = 0x7fffffff };
template <class T, unsigned long N> struct V { T all[N][2]; };
struct S : virtual B {
  int y; unsigned a : 3, : 2, b : 20; union { float f; char c[4]; }; struct { E e; Wide w; } in;
  V<unsigned long, 3> v3; int S::*member; void (*call)(int); static int shared; wchar_t wide;
};
"""
OWN = "API int get(); int main() { T t{}; return get() + t.size() - 5; }"


def same(name, header, **options):
    return function(name, header, "", gives=(3, 3), **{"only": (), **options})


def private(name, wrap, **options):
    """Each file has a T of its own."""
    ours = wrap % "struct T { int n; int size() { return sizeof n; } };"
    theirs = wrap % "struct T { char c; int size() { return sizeof c; } };"
    return Case(name, "", ours + "API int get() { return T().size(); }", theirs + OWN, **options)


SOUND = [
    layout("one header", RICH, ""),
    layout("two copies of a header", ("struct S { int y; };", "\n\nstruct S { int y; };"), ""),
    layout("two compilers' types", RICH, "", only=("mixed", "mixed-so")),
    layout("DWARF 4 and 5", RICH, "", flags=("-gdwarf-4", "-gdwarf-5"), only=ELF),
    layout("two C++ standards", RICH, "", flags=("-std=c++11", "-std=c++20")),
    layout("struct and class", either("struct", "class") + "S { public: int y; };", "", only=ELF),
    layout(
        "typedefs of one type",
        f"typedef int I; struct S {{{either('I', 'signed')} y; }};",
        "",
    ),
    layout(
        "functions and statics added",
        f"struct S {{ int y;{either('', 'int more(); static int count; struct In;')}}};",
        "",
    ),
    layout("reserved member renamed", f"struct S {{ int y, {either('spare', 'flags')}; }};", ""),
    layout(
        "enum extended",
        f"enum S {{ NONE, ONE, {either('', 'TWO')} }};",
        "",
        read="*s * 7",
        write="s = ONE",
    ),
    private("unnamed namespaces", "namespace { %s }"),
    Case(
        "inline namespaces",
        f"inline namespace {either('v1', 'v2')} {{ struct T {{{either('int', 'char')} n;"
        "int size() { return sizeof n; } }; }",
        "API int get() { return T().size(); }",
        OWN,
    ),
    Case(
        "ABI tags",
        f"struct {either('[[gnu::abi_tag(QUOTE(v1))]]', '')} T {{{either('int', 'char')} n;"
        "int size() { return sizeof n; } };",
        "API int get() { return T().size(); }",
        OWN,
        only=ELF,
    ),
    Case(
        "local classes as template arguments",
        "template <class X> struct Box { X x; int size() { return sizeof x; } };",
        "static int run() { struct L { int n; }; return Box<L>().size(); }\n"
        "API int get() { return run(); }",
        "static int run() { struct L { char c; }; return Box<L>().size(); }\n"
        "API int get(); int main() { return get() + run() - 5; }",
    ),
    Case(
        "lambdas as template arguments",
        "template <class F> struct Box { F f; }; template <class F> int size(F f) {"
        "Box<F> box{f}; return sizeof box; }",
        "static int run() { int n = 0; return size([n] { return n; }); }\n"
        "API int get() { return run(); }",
        "static int run() { char c = 0; return size([c] { return c; }); }\n"
        "API int get(); int main() { return get() + run() - 5; }",
    ),
    Case(
        "C structs",
        "",
        "struct T { int n; }; API int get(void) { struct T t; return sizeof t; }",
        "struct T { char c; }; API int get(void);\n"
        "int main() { struct T t; return get() + sizeof t - 5; }",
        flags=("-xc", "-xc"),
    ),
    Case(
        "C structs in C++ files",
        "",
        "struct T { int n; }; API int get() { T t; return sizeof t; }",
        "struct T { char c; }; API int get(); int main() { T t; return get() + sizeof t - 5; }",
    ),
    private("a library's private class", "%s", flags=("-fvisibility=hidden", ""), only=SHARED),
    same("two optimisation levels", ADD, flags=("-O0", "-O2")),
    same("optimised for speed and for size", ADD, flags=("-O3", "-Os")),
    same("two compilers' code", ADD, only=("mixed", "mixed-so")),
    same("one body in two files", (ADD, f"// a copy\n\n{ADD}"), flags=("-O2", "-O0")),
    same("hardening options", ADD, flags=("-fstack-protector-all -fcf-protection", ""), only=ELF),
    same(
        "__FILE__ and __LINE__",
        (LOGS, "\n" + LOGS),
    ),
    same(
        "a constant that one file can fold",
        f"extern API const int N;{either('const int N = 3;', '')}inline int f(int) {{ return N; }}",
    ),
    same(
        "a callee that one file can inline",
        f"API int g(int);{either('int g(int x) { return x; }', '')}"
        f"{NOINLINE}inline int f(volatile int x) {{ return g(x); }}",
        flags=("-O2", "-O2"),
    ),
    function(
        "static functions",
        STEP + "static inline int f(int x) { return x + STEP; }",
        "",
        only=(),
    ),
    function(
        "an inline function in each library",
        STEP + "inline int f(int x) { return x + STEP; }",
        "",
        flags=("-fvisibility=hidden", ""),
        only=SHARED,
    ),
    function(
        "a weak default, replaced",
        either("__attribute__((weak)) int f(int x) { return 0; }", "int f(int x) { return x; }"),
        "",
        gives=(3, 3),
        only=ELF,
    ),
]

BY_NAME = {case.name: case for case in (*VIOLATIONS, *UNDECIDED, *SOUND)}
MEMBER = BY_NAME["member under a macro"]
