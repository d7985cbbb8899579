from typing import Any

from rest_framework import serializers

from accounts.api.problems import MAX_ERRORS


class ListField(serializers.ListField):
    """DRF's own collects an error for every entry of a list, and only then looks at its length."""

    def run_child_validation(self, data: Any) -> list[Any]:
        if self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        result, errors = [], {}
        for index, entry in enumerate(data):
            try:
                result.append(self.child.run_validation(entry))
            except serializers.ValidationError as error:
                errors[str(index)] = error.detail
                if len(errors) == MAX_ERRORS:
                    break
        if errors:
            raise serializers.ValidationError(errors)
        return result
