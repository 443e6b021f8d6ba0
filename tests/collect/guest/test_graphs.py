"""The nodes and edges of graphs. The stand-in driver aborts if a callback asks it about them."""

import standins
from tapes import GRAPHS, Tape, node_id

KERNEL, MEMSET, HOST, CHILD_GRAPH, BATCH_MEM_OP, CONDITIONAL = 0, 2, 3, 4, 12, 13


class Graphs(standins.StandinTest):
    def test_child_graph_is_followed_through_instantiation(self):
        inner, embedded, root, parent = node_id(1, 0), node_id(3, 0), node_id(2, 0), node_id(2, 1)
        moved, drivers_own, scrapped = node_id(5, 0), node_id(4, 3), node_id(6, 0)
        tape = Tape()
        tape.call("cudaGraphCreate_v10000", tape.graph(1))
        tape.call("cudaGraphAddKernelNode_v10000", tape.node(inner))
        tape.call("cudaGraphCreate_v10000", tape.graph(2))
        tape.call("cudaGraphAddKernelNode_v10000", tape.node(root))
        tape.call(
            "cudaGraphAddChildGraphNode_v10000",
            tape.graph(3),
            tape.clone(embedded, inner),
            tape.node(parent),
            tape.edge(root, parent),
            tape.edge(parent, root),
        )
        tape.call("cudaGraphRemoveDependencies_v10000", tape.edge(parent, root, "edge gone"))
        tape.call(
            "cudaGraphInstantiate_v12000",
            tape.graph(4),
            tape.clone(node_id(4, 0), root),
            tape.graph(5),
            tape.clone(moved, embedded),
            tape.node(drivers_own),
            tape.edge(node_id(4, 0), drivers_own),
            tape.graph(6),
            tape.clone(scrapped, root),
            tape.event("node gone", node=scrapped),
            f"id 1 {scrapped:x} bad",
            f"id 1 {moved:x} {node_id(4, 2):x}",
            made=GRAPHS + 4,
        )
        tape.call("cudaGraphDestroy_v10000", tape.edge(root, parent, "edge gone"))
        tape.play(self)

        self.assertEqual(
            self.rows("SELECT node, graph, type, original, child_graph FROM graph_nodes"),
            [
                (inner, 1, KERNEL, None, None),
                (root, 2, KERNEL, None, None),
                (parent, 2, CHILD_GRAPH, None, 3),
                (embedded, 3, None, inner, None),
                (node_id(4, 0), 4, None, root, None),
                (node_id(4, 2), 4, None, moved, None),
                (moved, 5, None, embedded, None),
                (scrapped, 6, None, root, None),
            ],
        )
        self.assertEqual(self.rows("SELECT from_node, to_node FROM graph_edges"), [(root, parent)])
        self.assertEqual(
            self.rows("SELECT graph, graph_node FROM calls WHERE graph ORDER BY correlation"),
            [(1, None), (1, inner), (2, None), (2, root), (2, parent), (4, None)],
        )

    def test_a_node_has_the_type_of_the_call_that_made_it(self):
        tape = Tape()
        tape.name(GRAPHS + 1, 1)
        captured = (
            "cudaLaunchKernel_v7000",
            "cudaMemsetAsync_v3020",
            "cuLaunchHostFunc",
            "cuStreamWaitValue32_v2",
        )
        for index, name in enumerate(captured):
            tape.call(name, tape.node(node_id(1, index)))
        for index, given in enumerate(({"28.0": CONDITIONAL}, {"28.0": CHILD_GRAPH}), 4):
            tape.call("cuGraphAddNode_v2", tape.graph(index), tape.node(node_id(1, index)), given=given)
        tape.name(GRAPHS + 9, 9)
        moved = {"28.0": CHILD_GRAPH, "28.10": GRAPHS + 9, "28.18": 1}
        tape.call("cuGraphAddNode_v2", tape.node(node_id(1, 6)), given=moved)
        tape.play(self)
        self.assertEqual(
            self.rows("SELECT type, child_graph FROM graph_nodes ORDER BY node"),
            [(kind, None) for kind in (KERNEL, MEMSET, HOST, BATCH_MEM_OP, CONDITIONAL)]
            + [(CHILD_GRAPH, 5), (CHILD_GRAPH, 9)],
        )


if __name__ == "__main__":
    standins.main()
