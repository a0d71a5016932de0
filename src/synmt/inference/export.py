"""Writing a system's self-contained folder, with its model card."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from synmt.base.errors import SynmtError
from synmt.base.files import REPORT, checksum, copy_files, files_in, read_json, replacing, write_json, write_lines
from synmt.config.parsers import ParserChoice
from synmt.config.schema import Decoding
from synmt.engine.job import library_version
from synmt.experiment import migrations
from synmt.inference.trained import FORMAT, SETTINGS, Bundle, Trained, table_files
from synmt.plugin.registry import find_parser
from synmt.report.sections import Table, markdown, markdown_text
from synmt.verdicts.notes import flat_tree_notes


def export(trained: Trained, folder: Path) -> None:
    """Fills a new or empty folder, whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SynmtError(f"{folder} exists and is not an empty folder. Name a new one; nothing was changed.")
    bundle = trained.bundle()
    with replacing(folder.resolve()) as temporary:
        temporary.mkdir()
        other_uses = bundle.load_model().export(temporary, Decoding(**bundle.settings["decoding"]))
        tables = [bundle.tables / name for name in table_files(bundle.settings["streams"])] if bundle.tables else []
        for path in (*bundle.codec.files(), *tables):
            copy_files(path, temporary / path.name)
        saved = {"format": FORMAT, "settings": bundle.settings, "files": _export_parser(bundle, temporary)}
        saved["checksums"] = {name: checksum(temporary / name) for name in files_in(temporary)}
        write_json(temporary / SETTINGS, saved)
        write_lines(temporary / "README.md", model_card(trained, other_uses))  # it has no checksum, and can be edited


def _export_parser(bundle: Bundle, folder: Path) -> list[str]:
    """Returns the place of each of its files or folders."""
    if not bundle.settings["parser"]:
        return []
    parser = ParserChoice.read(bundle.settings["parser"], bundle.settings["langs"][0], "parser").parser
    places = []
    with TemporaryDirectory() as converted:
        for role, path in parser.export(bundle.parser_files, Path(converted)).items():
            places.append(f"parser/{role}" if path.is_dir() else f"parser/{role}/{path.name}")
            copy_files(path, folder / places[-1])
    return places


def model_card(trained: Trained, other_uses: list[str]) -> list[str]:
    """The lines of the folder's README.md: what the model is, its scores, its settings and its sources."""
    run = trained.run
    source, target = trained.index["data"]["langs"]
    kept_pairs = read_json(trained.file("kept"))["kept"]
    training = migrations.training_report(read_json(trained.file("training") / REPORT), kept_pairs)
    about = (
        f"It translates {source} into {target}, has {training['parameters']:,} parameters, and synmt trained it on "
        f"{training['pairs']:,} sentence pairs with seed {run['seed']}. synmt {library_version('synmt')} exported it, "
        f"in format {FORMAT}."
    )
    lines = [f"# {markdown_text(run['system'])}", "", about, "", "    synmt translate FOLDER < input.txt > output.txt"]
    if other_uses:
        lines += ["", *other_uses]
    if run["parses"] and find_parser(run["parses"]["parser"]["parser"]).holds_sentences:
        lines += ["", "**`parser/` holds sentences of the corpus.** Check their terms before you share this folder."]
    sources = [[name, terms or "Not known to synmt."] for name, terms in run["sources"].items()]
    caption = "Their terms apply to this model."
    inputs = Table("sources", "What went in", ["data or model", "terms"], sources, caption, text_columns=2)
    for table in (_scores(trained, training["notes"]), _settings(trained), inputs):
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
