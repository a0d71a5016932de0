"""Scores and tests of any systems' translations of one test set."""

from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu import CHRF

from synmt.base.errors import SynmtError
from synmt.evaluation.metrics import BleuTokenizer, bleu, bleu_metric, check_lines, sentence_counts, tokenizer_for_text
from synmt.plugin.metric import References
from synmt.verdicts.significance import Comparison, Contrast, compare_systems


@dataclass(frozen=True)
class ScoredOutput:
    """One output's corpus scores, with sacreBLEU's signatures."""

    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    comparison: Comparison | None  # against the baseline; None for the baseline itself


def compare_outputs(
    references: References, outputs: Sequence[Sequence[str]], tokenizer: BleuTokenizer | None
) -> list[ScoredOutput]:
    """Score each output, and test the later ones against the first, as one family of comparisons.

    An output is one detokenised translation for each sentence. Without a `tokenizer`, the references' script decides.
    """
    _check(references, outputs)
    metric = bleu_metric(tokenizer or tokenizer_for_text(references[0]))
    counts = [sentence_counts(metric, output, references) for output in outputs]
    comparisons = compare_systems([Contrast(counts[0][None], system[None]) for system in counts[1:]])
    chrf = CHRF()
    return [
        ScoredOutput(
            bleu=float(bleu(output_counts.sum(0))),
            chrf=chrf._compute_score_from_stats(sentence_counts(chrf, output, references).sum(0).tolist()).score,
            bleu_signature=metric.get_signature().format(),
            chrf_signature=chrf.get_signature().format(),
            comparison=comparison,
        )
        for output, output_counts, comparison in zip(outputs, counts, [None, *comparisons], strict=True)
    ]


def _check(references: References, outputs: Sequence[Sequence[str]]) -> None:
    # A string is a sequence of strings too, and would be scored a character a sentence.
    if not outputs or any(isinstance(lines, str) for lines in (*references, *outputs)):
        raise SynmtError("Give a list of references, and a list of outputs, each a list of translations.")
    if not any(line and line.strip() for lines in references for line in lines):
        raise SynmtError("The references hold no text, so there is nothing to score against.")
    for index, output in enumerate(outputs):
        check_lines(output, f"outputs[{index}]", references[0], "references")
    for index, more in enumerate(references[1:]):
        check_lines(more, f"more_references[{index}]", references[0], "references")
