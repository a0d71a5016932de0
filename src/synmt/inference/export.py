"""Writing a system's self-contained folder, with its model card."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from synmt.base.errors import SynmtError
from synmt.base.files import REPORT, checksum, copy_files, files_in, read_json, replacing, write_json, write_lines
from synmt.config.schema import Decoding
from synmt.engine.job import library_version
from synmt.experiment import migrations
from synmt.inference.preparing import ParserFiles
from synmt.inference.trained import FORMAT, SETTINGS, Bundle, Trained, table_files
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
        saved = {"format": FORMAT, "settings": bundle.settings, "files": _export_parsers(bundle, temporary)}
        saved["checksums"] = {name: checksum(temporary / name) for name in files_in(temporary)}
        write_json(temporary / SETTINGS, saved)
        card = model_card(trained, bundle, other_uses)
        write_lines(temporary / "README.md", card)  # it has no checksum, and can be edited


def _parsers(bundle: Bundle) -> dict[str, ParserFiles]:
    """Those that it translates with, by the name of their folder in an export."""
    if not bundle.trees:
        return {}
    return {"parser": bundle.trees.parser} | ({"tagger": bundle.trees.tagger} if bundle.trees.tagger else {})


def _export_parsers(bundle: Bundle, folder: Path) -> list[str]:
    """Returns the place of each of their files or folders."""
    places = []
    for kind, (choice, files) in _parsers(bundle).items():
        with TemporaryDirectory() as converted:
            for role, path in choice.parser.export(files, Path(converted)).items():
                places.append(f"{kind}/{role}" if path.is_dir() else f"{kind}/{role}/{path.name}")
                copy_files(path, folder / places[-1])
    return places


def model_card(trained: Trained, bundle: Bundle, other_uses: list[str]) -> list[str]:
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
    for kind, (choice, _) in _parsers(bundle).items():
        if choice.parser.holds_sentences:
            warning = f"**`{kind}/` holds sentences of the corpus.** Check their terms before you share this folder."
            lines += ["", warning]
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
