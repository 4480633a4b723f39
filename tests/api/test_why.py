"""What ``why`` says of a definition that a reference does not get."""

import pytest

import symsim

WORK = "int work(void) { return 0; }"
USES = "int work(void); int use(void) { return work(); }"


@pytest.mark.parametrize(
    ("order", "scope", "reason"),
    [
        (("work", "user"), "local", "not in the scope of libuser.so: it was opened local"),
        (("user", "work"), "global", "it was loaded after the open of libuser.so failed"),
    ],
)
def test_a_definition_that_is_out_of_reach(shop, order, scope, reason):
    libraries = {"work": shop.library("libwork.so", WORK), "user": shop.library("libuser.so", USES)}
    process = symsim.load(shop.program("app"))
    for name in order:
        process = process.open(libraries[name], scope=scope)
    assert [each.reason for each in process.why("work").candidates] == [reason]


def test_a_definition_of_another_version(shop):
    first, second = (
        shop.library(f"libwork{n}.so", WORK, versions=f"V{n} {{ work; }};") for n in (1, 2)
    )
    user = shop.library("libuser.so", USES, needs=[first], runpath="$ORIGIN")
    why = symsim.load(shop.program("app")).open(second, scope="global").open(user).why("work")
    assert {each.module.path: each.reason for each in why.candidates} == {
        str(first): "answers 1 reference",
        str(second): "libuser.so asks for version V1",
    }
