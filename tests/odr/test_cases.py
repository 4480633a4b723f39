"""Each case in one build, by turns. tests/real/test_odr_matrix.py has them all."""

import pytest

from tests.odr.builds import Built, assert_found, assert_silent, builds_of
from tests.odr.cases import SOUND, UNDECIDED, VIOLATIONS


def by_turns(cases):
    pairs = ((case, builds_of(case)[n % len(builds_of(case))]) for n, case in enumerate(cases))
    return [pytest.param(case, build, id=f"{case.name}-{build}") for case, build in pairs]


@pytest.mark.parametrize(("case", "build"), by_turns(VIOLATIONS))
def test_a_violation_misbehaves_and_is_found(tmp_path, request, case, build):
    assert_found(tmp_path, case, build, request)


@pytest.mark.parametrize(("case", "build"), by_turns(SOUND))
def test_a_sound_program_works_and_is_silent(tmp_path, request, case, build):
    assert_silent(tmp_path, case, build, request)


@pytest.mark.parametrize(("case", "build"), by_turns(UNDECIDED))
def test_a_violation_that_cannot_be_proved_is_no_pass(tmp_path, request, case, build):
    built = Built(tmp_path, case, build)
    assert not built.behaves(request)
    assert any(case.says in line for line in built.report().assumptions)
