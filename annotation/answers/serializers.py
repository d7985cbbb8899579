from rest_framework import serializers


class AnswerSerializer(serializers.Serializer):
    turn = serializers.IntegerField(allow_null=True, required=False, help_text="From 0. Null for the whole.")
    question = serializers.CharField()
    value = serializers.JSONField(allow_null=True)
