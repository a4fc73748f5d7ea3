import pytest

from xjetson.catalog import find_boards, find_release, make_target
from xjetson.errors import UsageError


def target(boards="nano", release="4.6", python=None):
    return make_target(find_boards(boards), find_release(release), python)


@pytest.mark.parametrize(
    ("release", "text", "python"),
    [
        ("4.6", None, "3.6"),
        ("4.6", "python3", "3.6"),
        ("4.6", "cp36m", "3.6"),
        ("4.6", "3.8", "3.8"),
        ("4.6", "python3.8", "3.8"),
        ("4.6", "cp38", "3.8"),
        ("4.6", " Python 3.8.10\r\n", "3.8"),
        ("5.1", "py39", "3.9"),
        ("debian-12", "cp311", "3.11"),
    ],
)
def test_python_spellings(release, text, python):
    assert target("xavier-nx", release, text).python == python


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        ("2.7", "Python 2", "--python 3.6."),
        ("python2", "Python 2", "--python 3.6."),
        ("cp27mu", "Python 2", "--python 3.6."),
        ("3.5", "packages 3.6, 3.7 or 3.8", "--python 3.6."),
        ("3.10", "no Python 3.10", "--python 3.8."),
        ("3.9", "no Python 3.9", "--python 3.8. JetPack 5.1.7 has Python 3.9."),
        ("3,8", "not a Python version", "X.Y"),
        ("", "not a Python version", "X.Y"),
    ],
)
def test_a_python_that_the_release_lacks_is_refused_with_the_nearest(text, cause, remedy):
    with pytest.raises(UsageError) as caught:
        target("xavier-nx", "4.6", text)
    assert cause in caught.value.cause
    assert remedy in caught.value.remedy


def test_a_board_that_the_release_lacks_is_refused_with_its_jetpacks():
    with pytest.raises(UsageError) as caught:
        target("xavier-nx", "4.3")
    assert caught.value.cause == "JetPack 4.3 does not support the Jetson Xavier NX."
    assert caught.value.remedy.startswith("Its JetPacks are 4.4 to 5.1.7;")


def test_the_micro_version_is_the_distributions():
    assert [target(python=text).python_full for text in (None, "3.7")] == ["3.6.9", "3.7.5"]


def test_the_oldest_board_stands_for_several():
    several = target("xavier-nx, nano, tx1")
    assert (several.board.name, several.sms) == ("nano", (53, 72))
