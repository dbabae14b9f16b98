from graphlib import TopologicalSorter

import grimp


def test_import_graph_has_no_module_cycle():
    """The graph includes lazy imports and imports inside functions."""
    graph = grimp.build_graph(
        "scorer", "grading", "worker", exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "grading.lti.models" in set(TopologicalSorter(imports).static_order())
