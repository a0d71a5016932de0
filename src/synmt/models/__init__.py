"""One interface for the network of every kind of model, `Model`, and one for its text, `Codec`.

Only this package knows the kinds. Each is imported when it is needed, since torch and `transformers` take seconds.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synmt.base.files import PUBLISHED
from synmt.models.codec import Codec
from synmt.subwords.vocabulary import Vocabulary

if TYPE_CHECKING:
    import torch

    from synmt.models.model import Model
    from synmt.models.stock.options import StockTraining


def create_model(options: Mapping[str, Any], source: Vocabulary, target: Vocabulary) -> "Model":
    """With random weights. `options` replace OpenNMT-py's default model options."""
    from synmt.models.own.model import OwnModel

    return OwnModel.create(options, source, target)


def adopt_model(folder: Path, langs: Sequence[str], prefix: str | None, tags: Sequence[str] | None) -> "Model":
    """From a folder as it was published on Hugging Face."""
    from synmt.models.published.model import PublishedModel

    return PublishedModel.adopt(folder, langs, prefix, tags)


def read_stock_training(config: Path) -> "StockTraining":
    """A training YAML of stock OpenNMT-py, with the model that it starts from."""
    from synmt.models.stock.options import StockTraining

    return StockTraining(config)


def load_model(folder: Path, device: "torch.device | str" = "cpu", is_foreign: bool = False) -> "Model":
    """What `Model.save` or `Model.export` wrote. A folder from outside the experiment `is_foreign`."""
    model: Model
    if published := _published_files(folder):
        from synmt.models.published.model import PublishedModel

        model = PublishedModel.load(published)
    else:
        from synmt.models.own.model import OwnModel

        model = OwnModel.load(folder, is_foreign)
    model.network.to(device)
    return model


def load_ensemble(folders: Sequence[Path], device: "torch.device | str" = "cpu", is_foreign: bool = False) -> "Model":
    """The seeds of one system as one model, whose probability for each token is the mean of theirs."""
    first, *others = (load_model(folder, device, is_foreign) for folder in folders)
    first.partners = [other.network for other in others]
    return first


def load_codec(model: Path | None, casing: Path | None, bpe: Path | None, target_lang: str) -> Codec:
    """The tokeniser in a model's folder if it has one, and otherwise the experiment's casing and subwords."""
    if model and (published := _published_files(model)):
        from synmt.models.published.codec import PublishedCodec

        return PublishedCodec.load(published)
    from synmt.models.own.codec import OwnCodec

    assert casing and bpe
    return OwnCodec(casing, bpe, target_lang)


def _published_files(folder: Path) -> Path | None:
    """A job keeps them in a folder of their own, and an export at its top."""
    return next((place for place in (folder / PUBLISHED, folder) if (place / "config.json").exists()), None)
