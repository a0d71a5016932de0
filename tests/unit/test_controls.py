from synmt.config.controls import find_controls
from synmt.config.systems import read_systems

ALIGNER = {"method": "syntaligner", "from": "base"}
SYSTEMS = {
    "base": {"method": "transformer"},
    "deep": {"method": "transformer", "layers": 3},
    "more": {"method": "continued", "from": "base"},
    "aligner": ALIGNER,
    "shuffled": ALIGNER | {"trees": "shuffled"},
    "other-variant": ALIGNER | {"variant": "src", "trees": "right"},
    "longer": ALIGNER | {"updates": 99},
    "other-parent": ALIGNER | {"from": "deep"},
    "named": {"method": "transformer", "dropout": 0.3, "control": "base"},
    "rnn": {"method": "seq2seq"},
    "reader": {"method": "parse2seq"},
    "wide-reader": {"method": "parse2seq", "size": 256},
    "two": {"method": "multisource", "binarize": True},
    "two-words": {"method": "multisource", "second": "words"},
}


def controls(entries):
    systems = read_systems(entries, {})
    return {system.name: find_controls(system, systems) for system in systems}


def test_each_method_is_compared_with_its_proper_control_and_its_baseline():
    found = {name: own for name, own in controls(SYSTEMS).items() if not own.is_plain}
    assert {name: (own.control and own.control.name, own.baseline.name) for name, own in found.items()} == {
        "aligner": ("more", "base"),
        "shuffled": ("more", "base"),
        "other-variant": ("more", "base"),
        "longer": (None, "base"),
        "other-parent": (None, "deep"),
        "named": ("base", "base"),
        "reader": ("rnn", "rnn"),
        "wide-reader": (None, "rnn"),
        "two": ("two-words", "rnn"),
    }
    assert [name for name, own in found.items() if own.lacks_control] == ["longer", "other-parent", "wide-reader"]


def test_a_twin_differs_in_its_trees_alone():
    twins = {name: [twin.name for twin in own.twins] for name, own in controls(SYSTEMS).items() if own.twins}
    assert twins == {"aligner": ["shuffled"]}


def test_without_the_two_encoder_control_the_plain_rnn_is_one():
    assert controls({name: SYSTEMS[name] for name in ("rnn", "two")})["two"].control.name == "rnn"
