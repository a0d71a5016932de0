"""One module for each analysis. Its `analyze` gives one section of the report."""

from synmt.report.analyses import alignment, curves, data, inputs, length, scores, span_scores, sweep, verdicts

ANALYSES = {
    "verdicts": verdicts.analyze,
    "scores": scores.analyze,
    "inputs": inputs.analyze,
    "length": length.analyze,
    "sweep": sweep.analyze,
    "alignment": alignment.analyze,
    "span_scores": span_scores.analyze,
    "curves": curves.analyze,
    "data": data.analyze,
}
