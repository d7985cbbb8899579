from whitenoise.storage import CompressedManifestStaticFilesStorage


class HashedStaticStorage(CompressedManifestStaticFilesStorage):
    # Rewrites `import` lines too, so that an upgrade never mixes old modules with new.
    support_js_module_import_aggregation = True
