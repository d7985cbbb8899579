from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.models.chats import ChatSetup, ChatState, LiveChat
from annotation.models.collections import Collection
from annotation.models.studies import Participation
from annotation.studies.collections.chat import assignment, budget, endings
from annotation.studies.collections.chat.design import set_up_chat
from annotation.studies.collections.chat.methods import design_sentences
from annotation.studies.collections.chat.prompts import unusable_conditions
from annotation.studies.flow import transitions
from annotation.studies.flow.modes import Work
from annotation.studies.flow.progress import finish_work


class LiveRolePlay(Work):
    def start(self, participation: Participation) -> str | None:
        is_new = not LiveChat.objects.filter(participation=participation).exists()
        if is_new and (faults := unusable_conditions(ChatSetup.objects.get(pk=participation.study_id))):
            budget.pause_study(participation.study_id, " ".join(faults))
            return None
        if assignment.start_chat(participation):
            return reverse("chat:talk", args=[participation.pk])
        finish_work(participation)
        return transitions.address_of(participation)

    def is_busy(self) -> Q:
        return Q(pk__in=assignment.under_way(LiveChat.objects.filter(tried_by=None)).values("participation"))

    def has_begun(self) -> Q:
        chats = LiveChat.objects.filter(tried_by=None, state=ChatState.OPEN)
        return Q(pk__in=chats.values("participation"))

    def seconds_spent(self, participation: Participation) -> float:
        chats = LiveChat.objects.filter(participation=participation)
        return chats.values_list("seconds", flat=True).first() or 0

    def free_holds(self, participation: Participation) -> None:
        endings.leave_chat(participation)

    def take_out(self, participation: Participation) -> None:
        endings.drop_chat(participation)

    def cut_short(self, participation: Participation) -> None:
        endings.leave_chat(participation)

    def set_up(self, collection: Collection) -> None:
        set_up_chat(collection)

    def problems(self, collection: Collection) -> list[str]:
        setup = ChatSetup.objects.get(pk=collection.pk)
        problems = unusable_conditions(setup)
        if budget.is_used_up(setup):
            problems.append(
                _("A reply could pass the limit on spending. Raise it to take more participants.")
            )
        return problems

    def minutes(self, collection: Collection) -> float:
        setup = ChatSetup.objects.get(pk=collection.pk)
        # Most people stop soon after they may. A message and its reply take about a minute.
        return 1 + min(setup.most_turns, 1.5 * setup.least_turns)

    def methods(self, collection: Collection) -> list[str]:
        return list(design_sentences(collection))


LIVE_ROLE_PLAY = LiveRolePlay()
