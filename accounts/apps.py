from django.apps import AppConfig
from django.urls import register_converter

from common.converters import IdConverter

register_converter(IdConverter, "id")


class AccountsConfig(AppConfig):
    name = "accounts"
