"""Writes tapes (standin/tape.h) by hand, in the shape of what driver 580 announces."""

import re
import tempfile

import standins

RESOURCE = {"graph": 9, "node": 13, "node gone": 14, "edge": 15, "edge gone": 16, "clone": 20}
GRAPHS = 0x1000


def node_id(graph, index):
    return graph << 32 | index


class Tape:
    """A graph's handle is GRAPHS plus its id. A node's handle is its first id, which it may later lose."""

    def __init__(self):
        self.lines, self.correlation = [], 0
        self.callbacks = {
            name: f"{domain} {int(number):x}"
            for domain, api in enumerate(("driver", "runtime"), 1)
            for number, name in re.findall(
                r'NAME\((\d+), "(\w+)"', (standins.BUILT / f"{api}_names.inc").read_text()
            )
        }

    def call(self, name, *inside, made=None, given=None):
        """`given` has the words of its parameters, by offsets as in a patch. Returns its correlation."""
        self.correlation += 1
        head = f"call 1 {10**18 + self.correlation:x} {self.callbacks[name]}"
        words = (given or {}) | ({"0.0": made} if made else {})
        patches = [f"{place}={word.to_bytes(8, 'little').hex()}" for place, word in words.items()]
        tail = " ".join([f"{self.correlation:x} c0 1 0 {name}", *patches])
        self.lines += [f"{head} 0 {tail}", *inside, f"{head} 1 {tail}"]
        return self.correlation

    def name(self, handle, number):
        self.lines.append(f"id 1 {handle:x} {number:x}")

    def play(self, test):
        with tempfile.TemporaryFile("w+") as file:
            print(*self.lines, sep="\n", file=file, flush=True)
            file.seek(0)
            test.record("", program=standins.PROGRAM.with_name("replay"), stdin=file)

    @staticmethod
    def event(what, graph=0, node=0, original=0, dependency=0):
        fields = (1, RESOURCE[what], 0xC0, 0, GRAPHS + graph, 0, node, original, 0, dependency, 0)
        return "resource " + " ".join(f"{field:x}" for field in fields)

    def graph(self, graph):
        return f"id 1 {GRAPHS + graph:x} {graph:x}\n{self.event('graph', graph)}"

    def node(self, node):
        return f"id 1 {node:x} {node:x}\n{self.event('node', node >> 32, node)}"

    def clone(self, node, original):
        return f"{self.node(node)}\n{self.event('clone', node >> 32, node, original)}"

    def edge(self, start, end, what="edge"):
        return self.event(what, node=end, dependency=start)
