"""The REST views and serializers, by area."""
