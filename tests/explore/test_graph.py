import io
import json

import networkx
import pytest

import symsim
from tests.explore.scenes import load, named, names
from tests.support.cli import only
from tests.support.windows import win  # noqa: F401


def edges(graph, source, target):
    return {facts["kind"]: facts for facts in graph[source][target].values()}


def test_a_node_says_where_it_is_how_it_was_found_and_when(app):
    process = load(app)
    top = next(module for module in process.modules if module.name == "libtop.so")
    assert process.graph().nodes[top.path] == {
        "name": "libtop.so",
        "path": top.path,
        "status": "loaded",
        "owner": "",
        "found_by": "the RUNPATH of app",
        "order": top.index,
        "system": False,
        "files": 1,
        "findings": "",
        "severity": "",
    }


def test_symbol_flow_is_counted_beside_the_request(app):
    graph = load(app).graph()
    between = edges(graph, named(graph, "libtop.so"), named(graph, "libbase.so", "loaded"))
    assert between["needed"]["rule"] == "runpath"
    assert (between["symbols"]["count"], between["symbols"]["crossing"]) == (2, 0)


def test_a_losing_copy_hangs_from_the_module_that_could_have_had_it(app):
    graph = load(app).graph()
    lost = named(graph, "libbase.so", "lost")
    assert "spare" in lost
    assert list(edges(graph, named(graph, "libtop.so"), lost)) == ["passed-over"]


def test_a_healthy_program_has_no_crossing_reference(shop):
    source = "#include <iostream>\nint main(){std::cout << std::string(2, 'x');}"
    graph = load(shop.program("app", source, cxx=True)).graph()
    assert {crossing for *_, crossing in graph.edges(data="crossing")} == {0}


def test_crossing_references_are_counted_and_carry_their_finding(broken):
    graph = broken.graph()
    flow = edges(graph, named(graph, "libvideo.so"), named(graph, "libaudio.so"))["symbols"]
    assert (flow["crossing"], flow["findings"]) == (2, "duplicate-definition")


def test_a_missing_library_is_a_node_with_its_finding(broken):
    facts = broken.graph().nodes["libgone.so"]
    assert (facts["status"], facts["findings"]) == ("missing", "missing-library")
    assert (facts["severity"], facts["order"]) == ("error", -1)


def test_a_finding_marks_a_file_that_was_found_through_dot_dot(shop):
    library = shop.library("lib/libbad.so", "extern int x; int *p = &x;")
    graph = load(shop.program("bin/app", needs=[library], runpath="$ORIGIN/../lib")).graph()
    assert graph.nodes[named(graph, "libbad.so")]["findings"] == "unresolved-symbol"


def test_a_refused_file_is_a_node(shop):
    library = shop.library("libbad.so")
    program = shop.program("app", needs=[library], runpath="$ORIGIN")
    library.write_text("not a library, though long enough to have had a header " * 3)
    facts = load(program).graph().nodes[str(library)]
    assert (facts["status"], facts["findings"]) == ("refused", "unloadable-library")


def test_a_failed_open_and_a_later_good_one_are_two_nodes(shop):
    plugin = shop.library("plugin.so", "extern int x; int *p = &x;")
    base = shop.library("base.so", "int x;")
    graph = load(shop.program("app")).open(plugin).open(base, scope="global").open(plugin).graph()
    good, failed = graph.nodes[str(plugin)], graph.nodes[f"{plugin} (2)"]
    assert (good["status"], good["severity"]) == ("loaded", "")
    assert (failed["status"], failed["severity"]) == ("failed", "error")


def test_a_later_open_does_not_inherit_the_findings_of_an_earlier_graph(app, shop):
    process, plugin = load(app), shop.library("plugin.so", "extern int x; int *p = &x;")
    process.graph()
    assert process.open(plugin).graph().nodes[str(plugin)]["severity"] == "error"


def test_a_forwarder_is_an_edge(win):  # noqa: F811
    win.dll("real.dll", "__declspec(dllexport) int f(void){return 1;}")
    win.dll("front.dll", "int unused;", "/export:f=real.f")
    front = win.import_library("front.dll", "f")
    graph = load(win.exe("app.exe", "int f(void); int main(void){return f();}", front)).graph()
    assert "forward" in edges(graph, named(graph, "front.dll"), named(graph, "real.dll"))


@pytest.mark.parametrize("view", ["all", "overview", "findings", "packages"])
def test_networkx_writes_and_reads_back_every_view(broken, view):
    graph = broken.graph(view=view, fold_system=True)
    stream = io.BytesIO()
    networkx.write_graphml(graph, stream)
    from_xml = networkx.parse_graphml(stream.getvalue())
    text = json.dumps(networkx.node_link_data(graph, edges="edges"))
    from_json = networkx.node_link_graph(json.loads(text), edges="edges")
    assert dict(from_xml.nodes(data="status")) == dict(graph.nodes(data="status"))
    assert from_xml.number_of_edges() == graph.number_of_edges()
    assert networkx.utils.graphs_equal(from_json, graph)


def test_networkx_finds_the_way_to_a_missing_library(broken):
    graph = broken.graph()
    path = networkx.shortest_path(graph, named(graph, "player"), "libgone.so")
    assert [graph.nodes[key]["name"] for key in path] == ["player", "liblonely.so", "libgone.so"]


def test_the_view_of_one_finding_keeps_only_the_way_there(broken):
    graph = broken.graph(view=only(broken.check(), "missing-library"))
    assert names(graph) == ["libgone.so", "liblonely.so", "player"]


def test_the_view_of_all_findings_drops_the_bystanders(broken):
    assert set(names(broken.graph())) - set(names(broken.graph(view="findings"))) >= {"libc.so.6"}
    assert "libseeker.so" in names(broken.graph(view="findings"))


def test_the_view_around_a_library_keeps_its_neighbours_and_rivals(app):
    assert names(load(app).graph(around="libbase")).count("libbase.so") == 2
    assert "app" not in names(load(app).graph(around="libbase"))


def test_packages_are_collapsed_but_the_file_at_fault_is_not(crowd):
    graph = crowd.graph(view="packages")
    assert graph.nodes[named(graph, "alpha 1.0")]["files"] == 15
    assert graph.nodes[named(graph, "bad.so")]["severity"] == "error"
    assert edges(graph, named(graph, "app"), named(graph, "alpha 1.0"))["open"]["count"] == 15


def test_system_libraries_fold_into_one_node(app):
    graph = load(app).graph(fold_system=True)
    system = [facts["name"] for _, facts in graph.nodes(data=True) if facts["system"]]
    assert system == ["system libraries"]


def test_the_overview_of_a_large_process_fits_a_screen_and_loses_no_file(crowd):
    graph = crowd.graph(view="overview")
    assert len(graph) <= 8
    assert sum(files for _, files in graph.nodes(data="files")) == len(crowd.modules)


def test_the_overview_folds_by_depth_where_packages_do_not_help(shop):
    content = shop.library("sound.so", soname=False).read_bytes()
    process = load(shop.program("app"))
    for number in range(90):
        process = process.open(shop.write(f"folder{number}/lib.so", content))
    graph = process.graph(view="overview")
    assert len(graph) <= 40
    assert sum(files for _, files in graph.nodes(data="files")) == len(process.modules)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"view": "tree"}, "one of overview"), ({"around": "libnope"}, "libnope: no such module")],
)
def test_a_wrong_option_is_an_error(app, options, words):
    with pytest.raises(symsim.SymsimError, match=words):
        load(app).graph(**options)
