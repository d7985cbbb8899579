from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from accounts.audit import action_in_words
from accounts.members import ROLE_MEANINGS
from accounts.models import ApiToken, Project, Role, User
from accounts.tokens import MOST_DAYS
from accounts.users import LONGEST_ADDRESS
from common.bounds import form_field


class AddressField(forms.EmailField):
    def __init__(self, autocomplete: str = "username") -> None:
        widget = forms.EmailInput({"autocomplete": autocomplete})
        super().__init__(label=_("E-mail address"), max_length=LONGEST_ADDRESS, widget=widget)

    def to_python(self, value: Any) -> str:
        # Before the lock-out sees it, or each spelling of an address would get its own tries.
        return (super().to_python(value) or "").lower()


class SignInForm(AuthenticationForm):
    username = AddressField()
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("The e-mail address or the password is wrong."),
    }


class CodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code"),
        max_length=40,
        help_text=_("The six digits from your authenticator app, or one of your recovery codes."),
        widget=forms.TextInput(
            {"autocomplete": "one-time-code", "autocapitalize": "none", "spellcheck": "false"}
        ),
    )


class FirstCodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )
    # Or someone at an unlocked browser could shut the owner out.
    password = forms.CharField(
        label=_("Current password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, data: Any, *, password_of: User | None) -> None:
        super().__init__(data)
        self.user = password_of
        if password_of is None:
            del self.fields["password"]

    def clean_password(self) -> None:
        if self.user and not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError(_("The password is wrong."))


class ResetForm(forms.Form):
    email = AddressField()


class NewPasswordForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _(
            "At least 10 characters. Not a common password, only digits, or close to your name or address."
        )
        self.fields["new_password2"].label = _("New password again")
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["old_password"].label = _("Current password")
        # The error summary takes the focus.
        self.fields["old_password"].widget.attrs.pop("autofocus", None)


class NameForm(forms.Form):
    name = form_field(
        User,
        "name",
        label=_("Your name"),
        help_text=_("Shown to the people in your projects."),
        widget=forms.TextInput({"autocomplete": "name"}),
    )


class NewAccountForm(NameForm, NewPasswordForm):
    field_order = ["name"]


class TokenForm(forms.Form):
    purpose = form_field(ApiToken, "name", label=_("What the token is for"))
    days = forms.IntegerField(
        label=_("Days until it expires"),
        help_text=_("Leave this empty for a token that works until you revoke it."),
        required=False,
        min_value=1,
        max_value=MOST_DAYS,
    )
    read_only = forms.BooleanField(
        label=_("Read-only"),
        help_text=_("It can list and download, but not import, label, start an export or change anything."),
        required=False,
    )


class ProjectForm(forms.Form):
    name = form_field(Project, "name", label=_("Project name"))


def _explained_roles() -> list[tuple[str, str]]:
    label = '<span><strong>{}</strong> <span class="muted">{}</span></span>'
    return [(role, format_html(label, role.label, meaning)) for role, meaning in ROLE_MEANINGS.items()]


class AccessForm(forms.Form):
    role = forms.ChoiceField(
        label=_("Role"), choices=_explained_roles, widget=forms.RadioSelect, initial=Role.ANNOTATOR
    )
    privacy = forms.BooleanField(
        label=_("Privacy grant"),
        required=False,
        help_text=_("Lets them read text as it was before masking. Only a lead who has it can give it."),
    )


class LastGrantForm(AccessForm):
    """For the only lead who has the privacy grant. The box appears once a change would end that."""

    gives_up = forms.BooleanField(
        label=_("Give up the grant anyway"),
        required=False,
        widget=forms.HiddenInput,
    )

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors or given["gives_up"] or (given["privacy"] and given["role"] == Role.LEAD):
            return
        self.fields["gives_up"].widget = forms.CheckboxInput()
        warning = _(
            "No other lead has the privacy grant, so only whoever runs the server could give it again. "
            "Give it to another lead first, or tick this box and save again."
        )
        self.add_error("gives_up", warning)


class InvitationForm(AccessForm):
    email = AddressField(autocomplete="off")
    field_order = ["email"]


class AuditFilterForm(forms.Form):
    search = forms.CharField(label=_("Subject"), required=False, max_length=300, widget=forms.SearchInput)
    action = forms.ChoiceField(label=_("Action"), required=False)
    actor = forms.TypedChoiceField(label=_("Person"), required=False, coerce=int, empty_value=None)
    since = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, data: Any, *, project: Project) -> None:
        super().__init__(data)
        actions = project.audit_events.order_by("action").values_list("action", flat=True).distinct()
        actors = User.objects.filter(pk__in=project.audit_events.values("actor")).order_by("email")
        self._offer("action", [("", _("Any action")), *((name, action_in_words(name)) for name in actions)])
        self._offer("actor", [("", _("Anyone")), *((actor.pk, actor.email) for actor in actors)])

    def _offer(self, name: str, choices: list[tuple[Any, Any]]) -> None:
        field: Any = self.fields[name]
        field.choices = choices
