import copy

import pytest

from support import REPOSITORY
from synmt.base.errors import SynmtError
from synmt.config.load import load_config, read_config
from synmt.experiment.folder import presets
from synmt.plan import Plan
from synmt.verdicts.controls import find_controls

PARAMS = {
    "data": {"corpus": "toy", "langs": ["en", "de"]},
    "parsing": {"parsers": {"en": {"parser": "right"}, "de": {"parser": "right"}}},
    "defaults": {"finetune": {"updates": 7, "warmup": 3}, "syntaligner": {"warmup": 4, "w_src": 2}},
    "systems": {
        "base": {"method": "transformer"},
        "rnn": {"method": "seq2seq"},
        "control": {"method": "continued", "from": "base"},
        "aligner": {"method": "syntaligner", "from": "base", "w_src": 5},
    },
}
DEFAULT_SYSTEMS = (
    "transformer transformer-continued syntaligner-base syntaligner-src syntaligner-tgt syntaligner-bi "
    "seq2seq parse2seq multisource-lex multisource-unlex syntaligner-shuffled multisource-lex-shuffled"
).split()


@pytest.mark.parametrize("path", [REPOSITORY / "params.yaml", *presets().values()], ids=lambda path: path.stem)
def test_every_shipped_configuration_plans_its_systems_with_their_controls(path):
    config = load_config(path)
    planned = [run.system.name for run in Plan(config).runs]
    if path.stem in ("params", "multi30k-quick"):
        assert planned == DEFAULT_SYSTEMS
    if path.stem not in ("reorder", "tags", "multi30k-en-de", "multi30k-tiny", "tanaka-en-ja", "t5-multi30k"):
        assert {*DEFAULT_SYSTEMS[6:10]} <= {*planned} or {*DEFAULT_SYSTEMS[:6], "lightconv", "mg-sa"} <= {*planned}
    assert not any(find_controls(system, config).lacks_control for system in config.systems)
    primaries = [system for system in config.systems if system.plain_name in (config.params.evaluation.primary or [])]
    assert primaries
    without_control_trees = [system.name for system in primaries if not find_controls(system, config).on_control_trees]
    assert without_control_trees == (["features", "tgt"] if path.stem == "t5-multi30k" else [])  # no gain to explain


def test_a_systems_own_keys_override_its_groups():
    settings = {system.name: system.method.settings for system in read_config(PARAMS).systems}
    assert (settings["control"].updates, settings["control"].warmup) == (7, 3)
    assert (settings["aligner"].updates, settings["aligner"].warmup, settings["aligner"].w_src) == (7, 4, 5)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("seed", [1], "seed: unknown key. Did you mean `seeds`?"),
        ("seeds", 1, "seeds: should be a valid list"),
        ("seeds", [1, 1], "seeds: a seed is listed twice"),
        ("data.max_word", 5, "data.max_word: unknown key. Did you mean `max_words`?"),
        ("data.corpus", "multi30", "data.corpus: 'multi30' is not a valid value. Did you mean `multi30k`?"),
        ("data.train", ["a", "b"], "data: give either"),
        ("data.langs", ["en", "German"], "data.langs.1: 'German' is not a language code"),
        ("data.langs", ["en", "fr"], "data.langs: the corpus toy has de and en"),
        ("data.encoding", "klingon", "data.encoding: 'klingon' is not an encoding"),
        ("data.valid", ["no.en", "no.de"], "data.valid: 'no.en' does not exist"),
        ("data.test", {"../up": ["a", "b"]}, "data.test: '../up' cannot name a test set"),
        ("data.test", {"=1+1": ["a", "b"]}, "data.test: '=1+1' cannot name a test set"),
        ("defaults.finetun", {}, "defaults.finetun: unknown key. Did you mean `finetune`?"),
        ("defaults.finetune.updates", True, "defaults.finetune.updates: should be a valid integer, found True"),
        ("systems.aligner.w_tg", 1, "systems.aligner.w_tg: unknown key. Did you mean `w_tgt`?"),
        ("systems.aligner.w_tgt", -1, "systems.aligner.w_tgt: should be greater than 0, found -1"),
        ("systems.aligner.w_tgt", float("nan"), "systems.aligner.w_tgt: should be a finite number"),
        ("systems.aligner.form", "base", "systems.aligner.form: unknown key. Did you mean `from`?"),
        ("systems.aligner.method", "syntalign", "Did you mean `syntaligner`?"),
        ("systems.aligner.trees", "shufled", "systems.aligner.trees: 'shufled' is not a valid value. Did you mean `sh"),
        ("systems.aligner.from", "bsae", "systems.aligner.from: no system is named 'bsae'. Did you mean `base`?"),
        ("systems.aligner.from", "rnn", "needs a Transformer, and rnn is not one"),
        ("systems.aligner.from", "aligner", "start from each other"),
        ("systems.aligner.from", None, "systems.aligner.from: this key is required"),
        ("systems.rnn.from", "base", "does not fine-tune another system"),
        ("systems.rnn.trees", "right", "systems.rnn.trees: unknown key"),
        ("systems.base.heads", 5, "systems.base: `size` (128) must be even and a multiple of `heads` (5)"),
        ("parsing.parsers.en.parser", "shuffled", "give a system `trees: shuffled`"),
        ("parsing.parsers.en", {"parser": "benepar", "modle": "x"}, "en.modle: unknown key. Did you mean `model`?"),
        ("parsing.parsers.en", {"parser": "benepar", "model": "benepar_en_3"}, "`catalog:benepar_en3`?"),
        ("data.keep_out", ["tset"], "data.keep_out: no such set is named 'tset'. Did you mean `test`?"),
        ("data.valid", "download:wmt/a.tsv", "data.valid: `downloads` has no `wmt`"),
        ("data.valid", "https://example.invalid/a.tsv", "List a URL under `downloads`"),
        ("data.valid", "sacrebleu:wmt14/ful", "Did you mean `wmt14/full`?"),
        ("data.valid_every", 23, "data.valid_every: there is a validation set already"),
        ("data.columns", [0, 1], "data.columns: 0 is neither"),
        ("downloads", {"a": {"url": "file:///a.tsv"}}, "downloads.a.url: 'file:///a.tsv' is not the http"),
        ("systems.aligner.control", "contrl", "systems.aligner.control: no system is named 'contrl'"),
        ("systems.reader", {"method": "parse2seq", "unparsed": 0.5}, "reader.unparsed: parse2seq reads only"),
        ("sweeps", {"alinger": {"w_src": [1]}}, "sweeps.alinger: no system has this name. Did you mean `aligner`?"),
        ("sweeps", {"aligner": {"wsrc": [1]}}, "unknown key. Did you mean `w_src`?"),
        ("sweeps", {"aligner": {"w_src": [1, -1]}}, "sweeps.aligner.w_src: systems.aligner@w_src=-1.w_src: should be"),
        ("sweeps", {"aligner": {"w_src": [1, 1]}}, "sweeps.aligner.w_src: a value is listed twice"),
        ("parsing.parsers.en", {"parser": "bracketed", "files": ["."], "sets": {"tset": ["."]}}, "mean `test`?"),
        ("parsing.parsers", {}, "parsing.parsers.en: this run needs trees for `en`"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_path_before_anything_runs(path, value, message):
    params = section = copy.deepcopy(PARAMS)
    *parents, key = path.split(".")
    for parent in parents:
        section = section[parent]
    section[key] = value
    with pytest.raises(SynmtError) as refused:
        Plan(read_config(params))
    assert message in str(refused.value)


def test_yaml_is_read_as_dvc_reads_it(tmp_path):
    path = tmp_path / "params.yaml"
    text = "data: {train: [a, b], langs: [no, en]}\nsystems:\n  one: {method: transformer, learning_rate: 1e-3}\n"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    config = load_config(path)
    assert (config.params.data.langs, config.systems[0].method.settings.learning_rate) == (["no", "en"], 0.001)
    path.write_text(text + "  one: {method: seq2seq}\n")
    with pytest.raises(SynmtError, match=r"params\.yaml: line 4: found duplicate key"):
        load_config(path)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 11))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{LAUGHS}seeds: *a10", "over 200,000 characters"),
        ("seeds: &a [*a]", "over 200,000 characters"),
        (f"seeds: {'[' * 2000}{']' * 2000}", "nested too deeply"),
    ],
    ids=["aliases", "cycle", "depth"],
)
def test_yaml_that_expands_without_bound_is_refused(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(SynmtError, match=message):
        load_config(tmp_path / "params.yaml")


@pytest.mark.parametrize(
    ("evaluation", "message"),
    [
        ({"primary": ["alinger"]}, "evaluation.primary: no system is named 'alinger'. Did you mean `aligner`?"),
        ({"primary": ["base"]}, "`base` is a baseline or a control"),
        ({"primary": ["aligner"]}, "`aligner` has no control"),
        ({"metrics": ["chrF++"]}, "Did you mean `chrf++`?"),
        ({"margin": 0}, "evaluation.margin: should be greater than 0"),
    ],
)
def test_an_evaluation_that_could_not_be_made_is_refused(evaluation, message):
    with pytest.raises(SynmtError) as error:
        Plan(read_config(PARAMS | {"evaluation": evaluation}))
    assert message in str(error.value)
