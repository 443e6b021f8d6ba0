"""Whatever it was built with, the collector knows every call that can wait, record or launch.

This reads the build's own CUPTI headers, and those in CUTLINE_OTHER_HEADERS, which include the newest."""

import os
import re
import subprocess
from pathlib import Path

import standins

BUILT = standins.BUILT / "guest"
ACTS = re.compile("Synchronize|Wait|Record|Launch|Signal|Mem(cpy|set)|Async|(Begin|End)(Re)?[cC]apture")
# These only build graphs or set things up; or they serve graphics, of which a trace has nothing.
HARMLESS = re.compile(
    r"Graph(?!Launch)\w*Node|AsyncNotification|Stream(Set|Copy)(Attribute|Flags)|UpdateCaptureDependencies|"
    r"Graphics|D3D|GL|VDPAU|^cu64|GraphUpload|StreamAttachMem|StreamDestroy|EventDestroy|IpcGetEventHandle"
)
# No program that is built for CUDA 4 or later reaches the first versions of these.
SUPERSEDED = re.compile(r"cuMemcpy\w+Async$|cuStreamBeginCapture(_ptsz)?$")
ROLES = {
    "stream": r"(CUstream|cudaStream_t) \w+",
    "event": r"(CUevent|cudaEvent_t) \w+",
    "new_stream": r"(CUstream|cudaStream_t) \*\w+",
    "new_event": r"(CUevent|cudaEvent_t) \*\w+",
    "node": r".*[gG]raphNodeParams \*\w+",
    "sizes": r".*size_t \*sizes",
    "copy": r".*(3D_BATCH_OP|3DBatchOp) \*op",
}


def text_of(folders, *names):
    return "".join(
        path.read_text() for folder in folders for name in names if (path := Path(folder, name)).exists()
    )


class Headers(standins.StandinTest):
    def offsets(self, folders, structs):
        """{(call, role): offset}, as the compiler lays out the headers' structs."""
        wanted = [
            (call, role, re.search(r"\w+$", member)[0])
            for call, members in structs.items()
            for member in members
            for role, pattern in ROLES.items()
            if re.fullmatch(pattern, member)
        ]
        lines = [f'printf("%zu ", offsetof({call}_params, {member}));' for call, _, member in wanted]
        source = "\n".join(["#include <cupti.h>", "#include <stdio.h>", "int main(void) {", *lines, "}"])
        program = self.folder / "offsets"
        includes = [f"-I{folder}" for folder in folders]
        subprocess.run(
            ["cc", "-w", *includes, "-xc", "-", "-o", program], input=source, text=True, check=True
        )
        found = subprocess.check_output(program, text=True).split()
        return {(call, role): offset for (call, role, _), offset in zip(wanted, found, strict=True)}

    def check(self, folders):
        names = re.findall(
            r"_TRACE_CBID_(_*cu\w+)", text_of(folders, "cupti_driver_cbid.h", "cupti_runtime_cbid.h")
        )
        meta = text_of(folders, "generated_cuda_meta.h", "generated_cuda_runtime_api_meta.h")
        structs = {
            call: [member.strip() for member in body.split(";")]
            for call, body in re.findall(r"typedef struct (\w+)_params_st \{(.*?)\}", meta, re.S)
        }
        offsets = self.offsets(folders, structs)
        self.assertGreater(len(offsets), 200)
        described = subprocess.check_output(BUILT / "describe_calls", input="\n".join(names), text=True)
        faults = []
        for name, kind, *places in map(str.split, described.splitlines()):
            ours = dict(place.split("=") for place in places)
            theirs = {role: offsets[name, role] for role in ROLES if (name, role) in offsets}
            if name in structs and not ours.items() <= theirs.items():
                faults.append(f"{name} is read at {ours}, and has {theirs}")
            if HARMLESS.search(name) or (
                SUPERSEDED.match(name) and f"{name.removesuffix('_ptsz')}_v2" in names
            ):
                continue
            if kind == "other" and (ACTS.search(name) or theirs.keys() & {"stream", "event"}):
                faults.append(f"{name} has no class")
            elif kind != "bookkeeping" and theirs and ours != theirs:
                faults.append(f"{name} has no signature for {theirs}")
        self.assertEqual(faults, [])

    def test_as_built(self):
        self.check(set((BUILT / "headers.txt").read_text().split(":")))

    def test_other_toolkits(self):
        folders = os.environ.get("CUTLINE_OTHER_HEADERS") or self.skipTest("CUTLINE_OTHER_HEADERS is not set")
        for folder in folders.split(":"):
            with self.subTest(folder):
                self.check([folder])


if __name__ == "__main__":
    Headers.maxDiff = None
    standins.main()
