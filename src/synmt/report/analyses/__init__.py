"""The analyses. Each gives one section of the report, and draws its figures into a folder."""

from synmt.report.analyses import alignment, buckets, contrastive, costs, curves, data, scores, sizes, tuning, verdicts

ANALYSES = {
    "verdicts": verdicts.analyze_verdicts,
    "scores": scores.analyze_scores,
    "ensembles": scores.analyze_ensembles,
    "inputs": scores.analyze_inputs,
    "sizes": sizes.analyze_sizes,
    "length": buckets.analyze_length,
    "depth": buckets.analyze_depth,
    "reordering": buckets.analyze_reordering,
    "constructions": buckets.analyze_constructions,
    "labels": buckets.analyze_labels,
    "contrastive": contrastive.analyze_contrastive,
    "costs": costs.analyze_costs,
    "tuning": tuning.analyze_tuning,
    "sweep": curves.analyze_sweep,
    "alignment": alignment.analyze_alignment,
    "span_scores": alignment.analyze_span_scores,
    "curves": curves.analyze_curves,
    "data": data.analyze_data,
}
