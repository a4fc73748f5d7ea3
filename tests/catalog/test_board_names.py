import random
import re
import string

import pytest

from xjetson.catalog import boards, find_board, find_boards
from xjetson.errors import UsageError

SPELLINGS = {
    "nano": [
        "Nano", "jetson-nano", "jetsonnano", "nano4gb", "Nano 2GB", "Nano 4 GB", "B01",
        "p3448-0002", "699-13448-0002-400 F.0", "NVIDIA Jetson Nano Developer Kit\0", '"nano"',
        "\ufeffnano\r\n", "NVIDIA Jetson Nano 2GB Developer Kit", "\u201cJetson\u00a0Nano\u201d",
        "nvidia,p3449-0000-b00+p3448-0000-b00\0nvidia,jetson-nano\0nvidia,tegra210\0",
        "Model: NVIDIA Jetson Nano Developer Kit - Jetpack 4.6.1 [L4T 32.7.1]",
    ],
    "tx1": ["TX1", "jetson_tx1", "TX-1", "nvidia,jetson-cv\nnvidia,tegra210", "P2180"],
    "tx2": [
        "TX2i", "TX2 NX", "tx2nx", "TX2 4GB", "quill", "lanai-3636", "lightning", "sm_62",
        "nvidia,p3509-0000+p3636-0001nvidia,tegra186",
    ],
    "agx-xavier": [
        "Jetson-AGX", "jetson-xavier", "xavieragx", "AGX Xavier Industrial", "jax",
        "nvidia,galen\nnvidia,jetson-xavier\nnvidia,p2822-0000+p2888-0001\nnvidia,tegra194",
    ],
    "xavier-nx": [
        "Jetson_Xavier-NX", "XavierNX", "Xavier\u2013NX", "NVIDIA Jetson Xavier NX Developer Kit",
        "nvidia,p3449-0000+p3668-0001\nnvidia,p3509-0000+p3668-0001\nnvidia,tegra194",
        "jetson-xavier-nx-devkit-emmc",
    ],
    "agx-orin": ["Jetson AGX Orin Developer Kit", "orinagx", "p3737-0000+p3701-0005"],
    "orin-nx": [
        "NVIDIA Jetson Orin NX Engineering Reference Developer Kit", "p3767-0001", "Orin NX Super",
        "Seeed reComputer J4012 (Orin NX 16GB)", "NVIDIA Orin Nano Developer Kit, p3767-0000",
    ],
    "orin-nano": [
        "Orin Nano", "nano orin", "orinnanosuper", "Jetson Nano Super", "Nano 8GB", "Orin Nano 4GB",
        "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super",
        "nvidia,p3768-0000+p3767-0005-supernvidia,p3767-0005nvidia,tegra234", "p3767 nano",
    ],
    "thor": ["AGX Thor", "T5000", "NVIDIA Jetson AGX Thor Developer Kit", "nvidia,tegra264"],
}  # fmt: skip


def error_of(text, find=find_board):
    with pytest.raises(UsageError) as caught:
        find(text)
    return caught.value


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name):
    found = {text: find_board(text).name for text in SPELLINGS[name]}
    assert found == dict.fromkeys(SPELLINGS[name], name)


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("xavier", "agx-xavier or xavier-nx"),
        ("Jetson Xavier", "agx-xavier or xavier-nx"),
        ("orin", "agx-orin, orin-nx or orin-nano"),
        ("nx", "tx2, xavier-nx or orin-nx"),
        ("agx", "agx-xavier, agx-orin or thor"),
        ("p3767", "orin-nx or orin-nano"),
        ("tegra210", "nano or tx1"),
    ],
)
def test_what_is_ambiguous_gets_the_candidates(text, candidates):
    assert error_of(text).remedy == f"Say {candidates}."


@pytest.mark.parametrize(
    ("text", "meant"),
    [("Orion Nano", "orin-nano"), ("xaiver nx", "xavier-nx"), ("nanno", "nano"), ("tx3", "tx2")],
)
def test_a_typo_gets_a_suggestion(text, meant):
    assert meant in error_of(text).remedy.partition("?")[0]


@pytest.mark.parametrize(
    "text", ["", "jetson", "nanopi", "raspberry pi", "xavier nano", "nano tx2", "BOARD: t186ref"]
)
def test_what_names_no_one_board_is_refused(text):
    assert "orin-nano" in error_of(text).remedy


def test_several_boards():
    def names(text):
        return [board.name for board in find_boards(text)]

    assert names("Nano, TX2,xavier nx, jetson-nano,") == ["nano", "tx2", "xavier-nx"]
    assert names("nvidia,p3737-0000+p3701-0000 nvidia,tegra234") == ["agx-orin"]
    assert "no board" in error_of(" , ", find_boards).cause


def test_a_huge_text_is_refused_in_a_short_message():
    assert len(str(error_of("nano " * 100_000))) < 200


def test_case_separators_order_and_fillers_do_not_matter():
    chance = random.Random(1)
    for name in chance.choices(list(boards()), k=500):
        words = name.split("-") + chance.sample(["nvidia", "jetson", "devkit"], chance.randrange(4))
        chance.shuffle(words)
        text = chance.choice(["", " ", "-", "_", "\t", " - "]).join(words)
        text = "".join(chance.choice([letter, letter.upper()]) for letter in text)
        assert find_board(text).name == name, text


def test_no_slip_of_one_key_in_orin_gives_a_nano():
    slips = {
        "orin"[:at] + letter + "orin"[at + width :]
        for at in range(5)
        for width in (0, 1)
        for letter in ["", *string.ascii_lowercase, "0", "1"]
    } | {"roin", "oirn", "orni"}
    for slip in slips:
        for text in (f"{slip} nano", f"jetson-{slip}nano"):
            try:
                assert find_board(text).name == "orin-nano", text
            except UsageError as error:
                assert "orin-nano" in error.remedy


def test_any_text_gives_a_board_or_a_usage_error():
    chance = random.Random(2)
    pieces = re.findall(r"\w+|\W", " ".join(t for texts in SPELLINGS.values() for t in texts))
    for _ in range(1000):
        text = "".join(chance.choices([*pieces, "\udcff", "\u0663", "("], k=chance.randrange(8)))
        try:
            assert set(find_boards(text)) <= set(boards().values())
        except UsageError as error:
            assert str(error).count("\n") == 1, text
