"""Writing a system's self-contained folder, with its model card."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from synmt.base.errors import SynmtError
from synmt.base.files import MODEL, PUBLISHED, REPORT, read_json, replacing, write_lines
from synmt.config.parsers import ParserChoice
from synmt.config.schema import Decoding
from synmt.config.systems import method_from_entry
from synmt.engine.job import library_version
from synmt.evaluation.notes import flat_tree_notes, notes_of_training
from synmt.inference.trained import CTRANSLATE2, FORMAT, Bundle, Trained, parser_places
from synmt.plugin.registry import find_parser
from synmt.report.sections import Table, markdown, markdown_text

_PLAIN_USE = """\
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(FOLDER), AutoModelForSeq2SeqLM.from_pretrained(FOLDER)
    ids = model.generate(**tokenizer(PREFIX + text, return_tensors="pt"))
    translation = tokenizer.decode(ids[0], skip_special_tokens=True)
"""


def export(trained: Trained, folder: Path) -> None:
    """Fills a new or empty folder, whole or not at all. A plain Transformer also gets a CTranslate2 model."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SynmtError(f"{folder} exists and is not an empty folder. Name a new one; nothing was changed.")
    bundle = trained.bundle()
    with TemporaryDirectory() as scratch, replacing(folder.resolve()) as temporary:
        made = Path(scratch) / "model"
        made.mkdir()
        files = {name: path for name, path in bundle.files.items() if name != MODEL and not name.startswith("parser/")}
        if trained.is_published:
            from synmt.published.model import export_search

            export_search(trained.file(PUBLISHED), Decoding(**bundle.settings["decoding"]), made)
        else:
            _export_model(trained, made)
        files |= {path.name: path for path in made.iterdir()}
        if entry := bundle.settings.get("parser"):
            parser = ParserChoice.read(entry, bundle.settings["langs"][0], "parser").parser
            files |= parser_places(parser.export(bundle.parser_files(), Path(scratch) / "parser"))
        bundle = replace(bundle, files=files)
        bundle.save(temporary)
        write_lines(temporary / "README.md", model_card(trained, bundle))  # last: it has no checksum, and can be edited


def _export_model(trained: Trained, folder: Path) -> None:
    from ctranslate2.converters import OpenNMTPyConverter

    from synmt.opennmt.model import Model

    method_from_entry(trained.network).register()
    model = Model.load(trained.file(MODEL))
    model.export(folder)
    if model.is_plain_transformer:
        OpenNMTPyConverter(str(trained.file(MODEL))).convert(str(folder / CTRANSLATE2))


def model_card(trained: Trained, bundle: Bundle) -> list[str]:
    """The lines of the folder's README.md: what the model is, its scores, its settings and its sources."""
    run, (source, target) = trained.run, bundle.settings["langs"]
    training = read_json(trained.file("training") / REPORT)
    pairs = training.get("pairs", read_json(trained.file("kept"))["kept"])  # the first release kept only the latter
    about = (
        f"It translates {source} into {target}, has {training['parameters']:,} parameters, and synmt trained it on "
        f"{pairs:,} sentence pairs with seed {run['seed']}. synmt {library_version('synmt')} exported it, in format "
        f"{FORMAT}."
    )
    lines = [f"# {markdown_text(run['system'])}", "", about, "", "    synmt translate FOLDER < input.txt > output.txt"]
    if CTRANSLATE2 in bundle.files:
        lines += ["", "With `--engine ctranslate2` the beam search differs, so the scores below are not its own."]
    if trained.is_published:
        prefix = json.dumps(read_json(bundle.files["prompt.json"])["prefix"], ensure_ascii=False)
        lines += ["", "Or with plain `transformers`:", "", *_PLAIN_USE.replace("PREFIX", prefix).splitlines()]
        lines += ["", "That call deletes what the model could not write, where `synmt translate` leaves the mark `⁇`."]
    if (entry := bundle.settings.get("parser")) and find_parser(entry["parser"]).holds_sentences:
        lines += ["", "**`parser/` holds sentences of the corpus.** Mind their terms before you share this folder."]
    sources = [[name, terms or "Not known to synmt."] for name, terms in run["sources"].items()]
    caption = "Their terms apply to this model."
    inputs = Table("sources", "What went in", ["data or model", "terms"], sources, caption, text_columns=2)
    for table in (_scores(trained, notes_of_training(training)), _settings(trained), inputs):
        lines += ["", *markdown(table)]
    return lines


def _scores(trained: Trained, training_notes: list[str]) -> Table:
    scores = read_json(trained.file("score"))
    described, translated = read_json(trained.file("describe")), read_json(trained.file("translate"))
    sets = [name for name in scores if "." not in name]
    rows = [[name, f"{scores[name]['bleu']:.2f}", f"{scores[name]['chrf']:.2f}"] for name in sets]
    notes = [*training_notes, *flat_tree_notes(described, trained.run.get("trees", {}))]
    notes += described["train"].get("notes", [])
    for report in (described, translated):
        for name in sets:
            notes += report[name]["notes"]
    caption = " ".join([*(f"Note: {note}." for note in notes), f"One seed. BLEU: {scores['valid']['bleu_signature']}"])
    return Table("scores", "Scores", ["set", "BLEU", "chrF"], rows, caption)


def _settings(trained: Trained) -> Table:
    entries = {"data": trained.index["data"], "subwords": trained.index["subwords"], "decoding": trained.decoding}
    entries |= {f"system {name}": entry for name, entry in trained.run["lineage"].items()}
    rows = []
    for name, entry in entries.items():
        rows.append([name, ", ".join(f"{key}: {json.dumps(value)}" for key, value in entry.items())])
    return Table("settings", "Settings", ["", "values"], rows, text_columns=2)
