from django.urls import include, path

from annotation.web.exports.views import exports, public_releases, releases

exports_urls = [
    path("projects/<id:project_id>/exports/", exports.export_list, name="list"),
    path("exports/<id:pk>/file/", exports.download, name="download"),
    path("exports/<id:pk>/delete/", exports.delete, name="delete"),
    path("exports/<id:pk>/successor/", exports.successor, name="successor"),
]


releases_urls = [
    path("projects/<id:project_id>/releases/", releases.release_list, name="list"),
    path("projects/<id:project_id>/releases/new/", releases.new, name="new"),
    *releases.urlpatterns,
    path("releases/<id:pk>/", releases.detail, name="detail"),
    path("releases/<id:pk>/file/", releases.download, name="zip"),
    path("releases/<id:pk>/files/<path:path>", releases.download, name="file"),
    path("releases/<id:pk>/override/", releases.override, name="override"),
    path("releases/<id:pk>/withdraw/", releases.withdraw, name="withdraw"),
    path("releases/<id:pk>/successor/", releases.successor, name="successor"),
    path("releases/<id:pk>/delete/", releases.delete, name="delete"),
    path("releases/<id:pk>/access/", releases.gate, name="gate"),
    path("releases/<id:pk>/downloads/", releases.log, name="log"),
    path("release-requests/<id:pk>/approve/", releases.approve, name="approve"),
    path("release-requests/<id:pk>/deny/", releases.deny, name="deny"),
    path("published/<slug:key>/", public_releases.public, name="public"),
    path("granted/<slug:secret>/", public_releases.personal, name="personal"),
    path("granted/<slug:secret>/file/", public_releases.personal_download, name="personal_zip"),
    path("granted/<slug:secret>/files/<path:path>", public_releases.personal_download, name="personal_file"),
]

urlpatterns = [
    path("", include((exports_urls, "exports"))),
    path("", include((releases_urls, "releases"))),
]
