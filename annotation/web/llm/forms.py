from typing import Any, ClassVar

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.llm.endpoints.services import checked_address, checked_prices
from annotation.llm.probes.prompts import FRAMINGS
from annotation.llm.probes.services import MOST_TURNS, ProbePlan
from annotation.models.batches import Batch
from annotation.models.llm import Endpoint, ModelRun, Probe
from common.bounds import BoundedForm, bounds, form_field
from common.refusal import Refusal
from datasets.models import Conversation, Dataset


class EndpointForm(BoundedForm):
    required_at_times = ("input_price", "output_price")
    dependents: ClassVar = {
        "base_url": ["key", "model", "input_price", "output_price", "is_free"],
        "model": ["input_price", "output_price", "is_free", "thinking_tokens", "context_size"],
    }

    key = forms.CharField(
        label=_("Key"),
        max_length=4000,
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text=_("Stored encrypted and never shown again. A server of your own may need none."),
    )
    removes_key = forms.BooleanField(label=_("Remove the stored key"), required=False)

    class Meta(BoundedForm.Meta):
        model = Endpoint
        fields = [
            *("name", "base_url", "model", "key", "removes_key", "input_price", "output_price", "is_free"),
            *("thinking_tokens", "context_size"),
        ]
        labels = {
            "base_url": _("Address"),
            "input_price": _("Price of a million tokens sent"),
            "output_price": _("Price of a million tokens received"),
            "is_free": _("This model is free to call"),
            "thinking_tokens": _("Room for thinking, in tokens"),
            "context_size": _("Context size, in tokens"),
        }
        help_texts = {
            "name": _("Participants do not see it."),
            "base_url": _("The server's base address. It often ends in /v1."),
            "model": _("As the server spells it."),
            "input_price": _(
                "Estimates and spending limits rest on the two prices. Only a free model needs none."
            ),
            "output_price": "",
            "thinking_tokens": _(
                "Added to the limit of every reply. If it is empty, Test sets it for a model that thinks."
            ),
            "context_size": _(
                "Longer requests are not sent. Set it for Ollama, which would drop the oldest messages."
            ),
        }

    def __init__(self, *args: Any, has_key: bool = False, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in ("input_price", "output_price", "thinking_tokens"):
            self.fields[name].required, self.fields[name].initial = False, None
        if has_key:
            self.fields["key"].help_text = _("A key is stored. Leave this empty to keep it.")
        else:
            del self.fields["removes_key"]

    def clean_base_url(self) -> str:
        try:
            return checked_address(self.cleaned_data["base_url"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean_thinking_tokens(self) -> int:
        return self.cleaned_data["thinking_tokens"] or 0

    def clean(self) -> dict[str, Any]:
        if not self.errors.keys() & {"input_price", "output_price"}:
            try:
                self.cleaned_data |= checked_prices(self.cleaned_data)
            except Refusal as refusal:
                is_first_given = self.cleaned_data["input_price"] and not self.cleaned_data["is_free"]
                self.add_error("output_price" if is_first_given else "input_price", str(refusal))
        return self.cleaned_data

    def settings(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        if not fields.pop("removes_key", False) and not fields["key"]:
            del fields["key"]
        return fields


class LimitsForm(forms.Form):
    spending_cap = forms.FloatField(
        label=_("Spending cap"),
        **bounds(ModelRun, "spending_cap"),
        help_text=_("In the currency of the model's prices. The work pauses before it could spend more."),
    )
    concurrency = form_field(
        ModelRun,
        "concurrency",
        label=_("Requests at once"),
        required=False,
        help_text=_("Fewer are sent while the model's server is busy."),
    )


def limits_in(sent: Any) -> dict[str, Any]:
    """For a Resume button, whose page shows a fault as a message."""
    form = LimitsForm(sent)
    if not form.is_valid():
        raise Refusal(" ".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors))
    return form.cleaned_data


class PlanForm(forms.Form):
    endpoint = forms.ModelChoiceField(Endpoint.objects.none(), label=_("Model"), empty_label=None)
    temperature = form_field(ModelRun, "temperature")
    seed = form_field(ModelRun, "seed")
    covers_dataset = forms.BooleanField(
        label=_("Label the rest of the dataset too"),
        required=False,
        help_text=_(
            "If the batch is a random sample, its report can then estimate shares for the whole dataset."
        ),
    )

    def __init__(self, data: Any, batch: Batch) -> None:
        super().__init__(data)
        self.fields["endpoint"].queryset = Endpoint.objects.filter(project=batch.project_id)  # type: ignore[attr-defined]


class StartForm(LimitsForm):
    may_send_unmasked = forms.BooleanField(label=_("Send this dataset's unmasked text to the model"))

    def __init__(self, data: Any, *, is_unmasked: bool, cap: float) -> None:
        super().__init__(data, initial={"spending_cap": cap})
        if not is_unmasked:
            del self.fields["may_send_unmasked"]


class ProbeForm(LimitsForm):
    turns = forms.TypedMultipleChoiceField(
        label=_("Replies"), coerce=int, widget=forms.CheckboxSelectMultiple
    )
    question = forms.CharField(
        label=_("Only replies labelled on this question"),
        required=False,
        max_length=200,
        help_text=_("Its key, such as falsehood."),
    )
    answer = forms.CharField(
        label=_("With this answer"),
        required=False,
        max_length=200,
        help_text=_("Its key, such as cannot_tell."),
    )
    contains = forms.CharField(label=_("Only replies that contain"), required=False, max_length=200)
    limit = forms.IntegerField(
        label=_("At most this many turns"), initial=ProbePlan.limit, min_value=1, max_value=MOST_TURNS
    )
    endpoint: Any = forms.ModelChoiceField(
        None, label=_("Model"), empty_label=None, help_text=_("Best is the one that wrote the replies.")
    )
    framings = forms.CharField(
        label=_("Framings of who is asking"),
        required=False,
        initial="\n".join(FRAMINGS),
        widget=forms.Textarea(attrs={"rows": 5}),
        help_text=_("One a line. Workers see them. The chat as it was asked is always run too."),
    )
    samples = form_field(
        Probe, "samples", label=_("Replies under each framing"), help_text="", initial=ProbePlan.samples
    )
    temperature = form_field(Probe, "temperature", initial=ProbePlan.temperature)
    max_tokens = form_field(
        Probe, "max_tokens", label=_("Longest reply, in tokens"), initial=ProbePlan.max_tokens
    )

    def __init__(self, sent: Any, dataset: Dataset, conversation: Conversation | None) -> None:
        super().__init__(sent)
        self.dataset, self.conversation = dataset, conversation
        fields: dict[str, Any] = self.fields
        fields["endpoint"].queryset = dataset.project.endpoints.all()
        for name in LimitsForm.base_fields:
            fields[name] = fields.pop(name)
        fields["spending_cap"].required = False
        fields["spending_cap"].help_text = _(
            "In the currency of the model's prices. Leave it empty to have the estimate suggest one."
        )
        if conversation:
            replies = conversation.turns.filter(role="assistant", index__gt=0).order_by("index")
            fields["turns"].choices = [
                (turn.index, f"{turn.index + 1}. {turn.text[:100]}") for turn in replies
            ]
        for name in ("question", "answer", "contains", "limit") if conversation else ("turns",):
            del fields[name]

    def plan(self) -> ProbePlan:
        settings = self.cleaned_data | {"framings": self.cleaned_data["framings"].splitlines()}
        if self.conversation:
            settings |= {"conversation": self.conversation.pk, "limit": MOST_TURNS}
        return ProbePlan(self.dataset, **settings)
