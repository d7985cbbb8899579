"""The writers of formats that Turnmark also reads, under their readers' keys, and of preference pairs."""

from datasets.formats.writers import crd, dissatisfaction, label_studio, openai_messages, preferences

CHAT_WRITERS = {
    "label_studio": label_studio.WRITER,
    "crd": crd.WRITER,
    "dissatisfaction": dissatisfaction.WRITER,
    "openai": openai_messages.WRITER,
    "preferences": preferences.WRITER,
}
