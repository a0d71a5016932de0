"""The analyses. Each gives one section of the report, and draws its figures into a folder."""

from synmt.report.analyses import alignment, curves, data, scores, verdicts

ANALYSES = {
    "verdicts": verdicts.analyze_verdicts,
    "scores": scores.analyze_scores,
    "inputs": scores.analyze_inputs,
    "length": scores.analyze_length,
    "sweep": curves.analyze_sweep,
    "alignment": alignment.analyze_alignment,
    "span_scores": alignment.analyze_span_scores,
    "curves": curves.analyze_curves,
    "data": data.analyze_data,
}
