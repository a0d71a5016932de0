"""Writing a system's self-contained folder."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from synmt.errors import SynmtError
from synmt.files import replacing, write_lines
from synmt.inference.bundle import CTRANSLATE2
from synmt.inference.card import model_card
from synmt.inference.trained import Trained
from synmt.layout import MODEL


def export(trained: Trained, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SynmtError(f"{folder} exists and is not an empty folder. Name a new one; nothing was changed.")
    bundle = trained.bundle()
    with TemporaryDirectory() as scratch, replacing(folder.resolve()) as temporary:
        converted = Path(scratch) / CTRANSLATE2
        if _convert_to_ctranslate2(bundle.files[MODEL], converted):
            bundle = replace(bundle, files={**bundle.files, CTRANSLATE2: converted})
        bundle.save(temporary)
        write_lines(temporary / "README.md", model_card(trained, bundle))  # last: it has no checksum, and can be edited


def _convert_to_ctranslate2(model: Path, folder: Path) -> bool:
    """Whether the network is a plain Transformer, which is what CTranslate2 can run."""
    from ctranslate2.converters import OpenNMTPyConverter

    from synmt.opennmt.tensor_files import load_tensors

    options = load_tensors(model)["opt"]
    if plain := options.encoder_type == options.decoder_type == "transformer":
        OpenNMTPyConverter(str(model)).convert(str(folder))
    return plain
