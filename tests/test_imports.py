from graphlib import TopologicalSorter

import grimp


def test_no_file_imports_itself_by_any_way_round():
    """The layers in pyproject.toml have exceptions, and this keeps any of them from closing a circle."""
    packages = ("turnmark", "annotation", "datasets", "jobs", "accounts", "common")
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
