"""Every ODR case in every build. The quick tests take one build of each."""

import pytest

from tests.odr.builds import assert_found, assert_silent, builds_of
from tests.odr.cases import SOUND, VIOLATIONS


def every_build(cases):
    return [pytest.param(c, b, id=f"{c.name}-{b}") for c in cases for b in builds_of(c)]


@pytest.mark.parametrize(("case", "build"), every_build(VIOLATIONS))
def test_a_violation_misbehaves_and_is_found(tmp_path, request, case, build):
    assert_found(tmp_path, case, build, request)


@pytest.mark.parametrize(("case", "build"), every_build(SOUND))
def test_a_sound_program_works_and_is_silent(tmp_path, request, case, build):
    assert_silent(tmp_path, case, build, request)
