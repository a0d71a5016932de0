"""Greedy search that stops computing a sentence at its end. Hugging Face's carries it until the whole batch ends."""

from typing import Any

import torch
from torch import Tensor


def greedy_search(model: Any, output: Tensor, logits_processor: Any, stopping_criteria: Any, **inputs: Any) -> Tensor:
    """A `custom_generate` for `generate`, which has encoded the sources and made the model's rules for its output.
    Returns (batch, length). What follows a sentence's end token means nothing."""
    memory, mask, cache = inputs["encoder_outputs"][0], inputs["attention_mask"], inputs["past_key_values"]
    unfinished = torch.arange(len(output), device=output.device)
    while len(unfinished):
        last = output[unfinished, -1:]
        step = model(
            attention_mask=mask,
            encoder_outputs=(memory,),
            decoder_input_ids=last,
            past_key_values=cache,
            use_cache=True,
        )
        # The rules get every row, since some of them keep a state for each.
        logits = step.logits.new_zeros(len(output), step.logits.size(-1))
        logits[unfinished] = step.logits[:, -1]
        output = torch.cat([output, logits_processor(output, logits).argmax(-1, keepdim=True)], dim=1)
        going_on = ~stopping_criteria(output, None)[unfinished]
        if not going_on.all():
            unfinished, memory, mask = unfinished[going_on], memory[going_on], mask[going_on]
            cache.batch_select_indices(going_on)
    return output
