from django.http import HttpResponse

from annotation.schemes.engine import Scheme
from annotation.schemes.engine.yaml_format import write_yaml


def yaml_download(scheme: Scheme) -> HttpResponse:
    disposition = f'attachment; filename="{scheme.key}-v{scheme.version}.yaml"'
    return HttpResponse(
        write_yaml(scheme), "application/yaml; charset=utf-8", headers={"Content-Disposition": disposition}
    )
