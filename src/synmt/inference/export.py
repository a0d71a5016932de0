"""Writing a system's self-contained folder."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from synmt.errors import SynmtError
from synmt.files import replacing, write_lines
from synmt.inference.bundle import CTRANSLATE2
from synmt.inference.card import model_card
from synmt.inference.engines import convert_to_ctranslate2
from synmt.inference.trained import Trained
from synmt.layout import MODEL


def export(trained: Trained, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SynmtError(f"{folder} exists and is not an empty folder. Name a new one; nothing was changed.")
    bundle = trained.bundle()
    with TemporaryDirectory() as scratch, replacing(folder.resolve()) as temporary:
        converted = Path(scratch) / CTRANSLATE2
        if convert_to_ctranslate2(bundle.files[MODEL], converted):
            bundle = replace(bundle, files={**bundle.files, CTRANSLATE2: converted})
        bundle.save(temporary)
        write_lines(temporary / "README.md", model_card(trained, bundle))  # last: it has no checksum, and can be edited
