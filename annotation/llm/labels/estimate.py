"""What a run would cost, from the prompts of a sample of its items. Nothing is sent."""

import random
from dataclasses import dataclass
from decimal import Decimal

from annotation.llm.endpoints.client import Usage, cost_of, estimate_prompt, most_cost, reply_limit
from annotation.llm.labels.prompt import Prompt
from annotation.llm.labels.scope import units_of, withheld_count
from annotation.models.batches import Batch
from annotation.models.llm import Endpoint, suggested_cap
from datasets.models import Conversation

SAMPLE = 60


@dataclass(frozen=True)
class RunEstimate:
    items: int
    sampled: int
    withheld: int
    too_long: int
    input_tokens: int
    output_tokens: int
    cost: float
    output_tokens_with_thinking: int
    cost_with_thinking: float
    suggested_cap: float


def estimate_run(batch: Batch, endpoint: Endpoint, *, covers_dataset: bool) -> RunEstimate:
    units = units_of(batch, covers_dataset)
    sample = random.Random(0).sample(units, min(SAMPLE, len(units)))
    conversations = Conversation.objects.in_bulk([pk for pk, _window in sample])
    prompts = [Prompt(batch, conversations[pk], window) for pk, window in sample]
    asking = [prompt for prompt in prompts if prompt.fields]
    fitting = [prompt for prompt in asking if prompt.fit(endpoint)]
    scale = len(units) / max(len(sample), 1)
    steps = [step for prompt in fitting for step in prompt.steps]
    sent = round(scale * sum(estimate_prompt(step.messages()) for step in steps))
    received = round(scale * sum(step.expected_tokens for step in steps))
    cost = cost_of(endpoint, Usage(sent, received))
    with_thinking = round(scale * sum(reply_limit(endpoint, step.expected_tokens) for step in steps))
    cost_with_thinking = cost_of(endpoint, Usage(sent, with_thinking))
    bounds = (most_cost(endpoint, step.messages(), step.max_tokens, step.schema) for step in steps)
    return RunEstimate(
        items=len(units),
        sampled=len(sample),
        withheld=withheld_count(batch, covers_dataset),
        too_long=round(scale * (len(asking) - len(fitting))),
        input_tokens=sent,
        output_tokens=received,
        cost=float(cost),
        output_tokens_with_thinking=with_thinking,
        cost_with_thinking=float(cost_with_thinking),
        suggested_cap=float(suggested_cap(cost_with_thinking, max(bounds, default=Decimal(0)))),
    )
