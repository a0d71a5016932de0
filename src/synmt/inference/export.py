"""Writing a system's self-contained folder, with its model card."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from synmt.base.errors import SynmtError
from synmt.base.files import (
    CTRANSLATE2,
    REPORT,
    checksum,
    copy_files,
    files_in,
    read_json,
    remove,
    replacing,
    write_json,
    write_lines,
)
from synmt.config.schema import Decoding
from synmt.engine.job import library_version
from synmt.experiment import migrations
from synmt.inference.preparing import ParserFiles
from synmt.inference.trained import FORMAT, SETTINGS, Bundle, Trained, table_files
from synmt.report.sections import Table, markdown, markdown_text
from synmt.verdicts.notes import flat_tree_notes


def export(trained: Trained, folder: Path, with_trees: bool = False) -> None:
    """Fills a new or empty folder, whole or not at all. The corpus's given trees go into it only `with_trees`."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SynmtError(f"{folder} exists and is not an empty folder. Name a new one; nothing was changed.")
    bundle = trained.bundle()
    parsers = _parsers(bundle)
    left_out = [kind for kind, parser in parsers.items() if parser.choice.only_looks_up and not with_trees]
    parsers = {kind: parser for kind, parser in parsers.items() if kind not in left_out}
    with replacing(folder.resolve()) as temporary:
        temporary.mkdir()
        members = [f"seed{run['seed']}" for run in trained.members] if len(trained.members) > 1 else ["."]
        other_uses = _export_models(bundle, [temporary / member for member in members])
        tables = [bundle.tables / name for name in table_files(bundle.settings["streams"])] if bundle.tables else []
        for path in (*bundle.codec.files(), *tables):
            copy_files(path, temporary / path.name)
        saved = {"format": FORMAT, "settings": bundle.settings, "members": members, "left_out": left_out}
        saved["files"] = _export_parsers(parsers, temporary)
        saved["checksums"] = {name: checksum(temporary / name) for name in files_in(temporary)}
        write_json(temporary / SETTINGS, saved)
        card = model_card(trained, parsers, bool(left_out), other_uses)
        write_lines(temporary / "README.md", card)  # it has no checksum, and can be edited


def _export_models(bundle: Bundle, folders: list[Path]) -> list[str]:
    """Returns the model card's lines on other tools. Those cannot run an ensemble."""
    for source, folder in zip(bundle.models, folders, strict=True):
        folder.mkdir(exist_ok=True)
        model = replace(bundle, models=[source]).load_model()
        other_uses = model.export(folder, Decoding(**bundle.settings["decoding"]))
        if len(folders) > 1:
            remove(folder / CTRANSLATE2)
    return other_uses if len(folders) == 1 else []


def _parsers(bundle: Bundle) -> dict[str, ParserFiles]:
    """Those that it translates with, by the name of their folder in an export."""
    if not bundle.trees:
        return {}
    return {"parser": bundle.trees.parser} | ({"tagger": bundle.trees.tagger} if bundle.trees.tagger else {})


def _export_parsers(parsers: Mapping[str, ParserFiles], folder: Path) -> list[str]:
    """Returns the place of each of their files or folders."""
    places = []
    for kind, (choice, files) in parsers.items():
        with TemporaryDirectory() as converted:
            for role, path in choice.parser.export(files or {}, Path(converted)).items():
                places.append(f"{kind}/{role}" if path.is_dir() else f"{kind}/{role}/{path.name}")
                copy_files(path, folder / places[-1])
    return places


def model_card(trained: Trained, parsers: Mapping[str, ParserFiles], needs_trees: bool, uses: list[str]) -> list[str]:
    """The lines of the folder's README.md: what the model is, its scores, its settings and its sources."""
    run = trained.run
    source, target = trained.index["data"]["langs"]
    training = _training(trained, run)
    seeds = ", ".join(str(member["seed"]) for member in trained.members)
    subject = "It" if len(trained.members) == 1 else f"It is an ensemble of {len(trained.members)} models. Each"
    about = (
        f"{subject} translates {source} into {target}, has {training['parameters']:,} parameters, and synmt trained "
        f"it on {training['pairs']:,} sentence pairs with seed {seeds}. synmt {library_version('synmt')} exported it, "
        f"in format {FORMAT}."
    )
    command = f"    synmt translate FOLDER {'--trees input.trees ' if needs_trees else ''}< input.txt > output.txt"
    lines = [f"# {markdown_text(run['system'])}", "", about, "", command]
    if needs_trees:
        lines += ["", "It has no parser. Give it trees of the kind that it was trained on, one for each line."]
    if uses:
        lines += ["", *uses]
    for kind, (choice, _) in parsers.items():
        if choice.parser.holds_sentences:
            warning = f"**`{kind}/` holds sentences of the corpus.** Check their terms before you share this folder."
            lines += ["", warning]
    sources = [[name, terms or "Not known to synmt."] for name, terms in run["sources"].items()]
    caption = "Their terms apply to this model."
    inputs = Table("sources", "What went in", ["data or model", "terms"], sources, caption, text_columns=2)
    for table in (*(_scores(trained, member) for member in trained.members), _settings(trained), inputs):
        lines += ["", *markdown(table)]
    return lines


def _training(trained: Trained, run: Mapping[str, Any]) -> dict[str, Any]:
    report = read_json(trained.path(run["files"]["training"]) / REPORT)
    return migrations.training_report(report, kept_pairs=read_json(trained.file("kept"))["kept"])


def _scores(trained: Trained, run: Mapping[str, Any]) -> Table:
    scores = read_json(trained.path(run["files"]["score"]))
    described = read_json(trained.file("describe"))
    translated = read_json(trained.path(run["files"]["translate"]))
    sets = [name for name in scores if "." not in name]
    rows = [[name, f"{scores[name]['bleu']:.2f}", f"{scores[name]['chrf']:.2f}"] for name in sets]
    notes = [*_training(trained, run)["notes"], *flat_tree_notes(described, run.get("trees", {}))]
    notes += described["train"].get("notes", [])
    for report in (described, translated):
        for name in sets:
            notes += report[name]["notes"]
    caption = " ".join([*(f"Note: {note}." for note in notes), f"One seed. BLEU: {scores['valid']['bleu_signature']}"])
    title = "Scores" if len(trained.members) == 1 else f"Scores of seed {run['seed']} alone"
    return Table("scores", title, ["set", "BLEU", "chrF"], rows, caption)


def _settings(trained: Trained) -> Table:
    entries = {"data": trained.index["data"], "subwords": trained.index["subwords"], "decoding": trained.decoding}
    entries |= {f"system {name}": entry for name, entry in trained.run["lineage"].items()}
    rows = []
    for name, entry in entries.items():
        rows.append([name, ", ".join(f"{key}: {json.dumps(value)}" for key, value in entry.items())])
    return Table("settings", "Settings", ["", "values"], rows, text_columns=2)
