import contextlib

import pytest

from support import Experiment, tiny_params

SYSTEMS = {
    "transformer": {"method": "transformer", "updates": 150, "validate_every": 75, "learning_rate": 0.01},
    "relative": {"method": "transformer", "relative_positions": 3},
    "syntaligner": {"method": "syntaligner", "from": "transformer"},
    **{
        name: {"updates": 160, "validate_every": 80, "learning_rate": 0.02, "dropout": 0, **entry}
        for name, entry in {
            "seq2seq": {"method": "seq2seq"},
            "parse2seq": {"method": "parse2seq"},
            "multisource-lex": {"method": "multisource"},
            "multisource-unlex": {"method": "multisource", "second": "unlex"},
            "multisource-words": {"method": "multisource", "second": "words"},
        }.items()
    },
}


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """Makes an experiment with the systems above and more. All share one store, so each trains once."""
    folder = tmp_path_factory.mktemp("models")
    params = tiny_params(folder)

    def experiment(**systems):
        with contextlib.chdir(folder):
            made = Experiment(params | {"systems": SYSTEMS | systems})
            for name in made.jobs:
                if name.startswith(("tokenize/", "parser/")):
                    made.make(name)
        return made

    return experiment
