"""Models that read parses, with other input at test time (Currey and Heafield's Tables 2 and 3)."""

from pathlib import Path

from synmt.base.file_names import output_name
from synmt.report.sections import ReportSection, Table
from synmt.report.study import Study
from synmt.report.tables import spread

_SHOWN = {"normal": "parse", "words": "words", "empty": "null parse"}


def analyze(study: Study, folder: Path) -> ReportSection:
    """BLEU, and the decoder's weight on the second encoder, for each kind of input."""
    scores, weights = [], []
    for name, system in study.systems.items():
        for given, shown in _SHOWN.items():
            if not study.scores(name, "valid", given):
                continue
            start = [study.label(name), " + ".join("words" if s == "words" else shown for s in system.streams)]
            scores.append([*start, *(spread(study.scores(name, set_name, given)) for set_name in study.sets)])
            on_second = [_second_encoders_weights(study, name, output_name(set_name, given)) for set_name in study.sets]
            if any(on_second):
                weights.append([*start, *map(spread, on_second)])
    columns, caveats = ["system", "input", *study.sets], study.caveats(study.sets)
    if any("unlex" in system.streams for system in study.systems.values()):
        caveats += " An encoder of unlexicalised parses knows no word, so it reads each as the unknown token."
    tables = [Table("inputs", "BLEU by input at test time", columns, scores, caveats, text_columns=2)]
    if weights:
        caption = "The mean attention over encoders, while the decoder reads the references. 0.5 is an even split."
        title = "The decoder's weight on the second encoder"
        tables.append(Table("encoder-weight", title, columns, weights, caption, text_columns=2))
    text = (
        "Each model was trained with parses, and is here also given the plain words or the null parse in their place. "
        "A drop shows that it relies on that input, not that it uses the syntax in it: control trees test that."
    )
    return ReportSection("Without the parser", [text], tables=tables)


def _second_encoders_weights(study: Study, system: str, output: str) -> list[float]:
    figures = [run.decoding[output] for run in study.runs[system]]
    return [seed["encoder_weights"][-1] for seed in figures if "encoder_weights" in seed]
