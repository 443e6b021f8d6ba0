"""Children, exec, MPI ranks, and watching live."""

import json
import os
import shutil
import socket
import subprocess
import sys

import standins
from standins import PROGRAM, StandinTest


class Processes(StandinTest):
    def kernels_by_process(self):
        self.assert_linked()
        self.assert_tidy()
        return self.column("SELECT count(*) FROM kernels GROUP BY process_id ORDER BY 1")

    def test_programs_of_a_script(self):
        self.run_cutline(
            "record",
            "sh",
            "-c",
            f"{PROGRAM} init launch=1 & {PROGRAM} init launch=2; wait; {PROGRAM} init launch=3",
        )
        self.assertEqual((self.kernels_by_process(), self.warnings()), ([1, 2, 3], ""))

    def test_fork_before_cuda(self):
        self.record("push=parent fork init push=child launch=2 pop pop join init launch=5 pop")
        self.assertEqual(self.kernels_by_process(), [2, 5])
        self.assertEqual(
            self.rows("SELECT name, process_id FROM ranges WHERE end_ns ORDER BY 2"),
            [("parent", 1), ("child", 2)],
        )

    def test_fork_after_cuda(self):
        self.record("init launch=3 fork push=worker pop join launch=1")
        self.assertEqual((self.kernels_by_process(), self.warnings()), ([4], ""))
        self.assertEqual(self.rows("SELECT name, process_id FROM ranges"), [("worker", 2)])

    def test_exec(self):
        self.record("init launch=3 exec init launch=4")
        self.assertEqual(self.kernels_by_process(), [3, 4])
        self.assertEqual(self.column("SELECT process_id FROM warnings WHERE kind = 'incomplete'"), [1])

    def test_python_workers(self):
        script = (
            "import multiprocessing, subprocess, sys\n"
            "with multiprocessing.get_context('fork').Pool(3) as pool:\n"
            "    pool.map(subprocess.check_call, [[sys.argv[1], 'init', f'launch={n}'] for n in (1, 2, 3)])"
        )
        self.run_cutline("record", sys.executable, "-c", script, PROGRAM)
        self.assertEqual(self.kernels_by_process(), [1, 2, 3])

    def test_process_that_outlives_the_program(self):
        for gives_up in (False, True):
            recorder = self.start_recording(
                f"fork=1 init launch=1 touch=up{gives_up} await=go{gives_up} launch=1 "
                f"join await=up{gives_up}",
                "--force",
            )
            self.assertIn("waiting for 1 traced process", recorder.stderr.readline())
            if gives_up:
                recorder.terminate()
                recorder.wait()
            (self.folder / f"go{gives_up}").touch()
            self.finish(recorder)
            self.assertEqual(self.kernels_by_process(), [1 if gives_up else 2])
            self.assertEqual("still running" in self.warnings(), gives_up)


class Ranks(StandinTest):
    def test_names(self):
        job = {"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "4", "JOB": "7"}
        for pattern, env, name in (
            ("a.%r.%q{JOB}.%%.db", job, "a.3.7.%.db"),
            ("b.db", job, "b.3.db"),
            ("./c", job, "c.3"),
            ("%h.db", job, f"{socket.gethostname()}.3.db"),
            ("d.%r", {}, "d.0"),
        ):
            self.record("init launch=1", "-o", pattern, env=env)
            self.assertTrue((self.folder / name).exists(), name)
        recorder = self.start_recording("init launch=1", "-o", "%p.db")
        self.finish(recorder)
        self.assertTrue((self.folder / f"{recorder.pid}.db").exists())

    def test_innermost_launcher_gives_the_rank(self):
        torchrun = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1"
        mpi = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2"
        for variables, rank in (
            (f"RANK=0 {mpi}", 1),
            (f"RANK=0 WORLD_SIZE=4 {mpi}", 1),
            (f"{torchrun} {mpi} OMPI_COMM_WORLD_LOCAL_SIZE=2", 1),
            ("RANK=0 WORLD_SIZE=1 PMI_RANK=2 PMI_SIZE=4", 2),
            ("RANK=0 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4", 3),
            (f"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 {mpi}", 1),
            (f"SLURM_PROCID=0 {torchrun}", 5),
            (f"SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 {torchrun}", 5),
            (f"{mpi} OMPI_COMM_WORLD_LOCAL_SIZE=2 {torchrun} TORCHELASTIC_RUN_ID=none", 5),
        ):
            with self.subTest(variables):
                self.record("init launch=1", env=dict(pair.split("=") for pair in variables.split()))
                (trace,) = self.folder.glob("*.db")
                found = (trace.name, self.value("SELECT rank FROM processes", trace=trace))
                trace.unlink()
                self.assertEqual(found, (f"cutline.{rank}.db", rank))

    def test_open_mpi(self):
        mpirun = shutil.which("mpirun.openmpi") or self.skipTest("Open MPI is not installed")
        launcher = [
            mpirun,
            "--allow-run-as-root",
            "--oversubscribe",
            "--mca",
            "plm_rsh_agent",
            "false",
            "-n",
            "3",
        ]
        inherited = {"RANK": "0", "WORLD_SIZE": "8", "LOCAL_RANK": "0", "TORCHELASTIC_RUN_ID": "outer"}
        self.record("init launch=10", "-o", "run.db", wrapper=launcher, env=inherited)
        files = sorted(self.folder.glob("run.*"))
        self.assertEqual([file.name for file in files], ["run.0.db", "run.1.db", "run.2.db"])
        self.assertEqual([self.value("SELECT rank FROM processes", trace=file) for file in files], [0, 1, 2])
        merged = json.loads(self.run_cutline("info", *files, "--json").stdout)
        self.assertEqual((merged["kernels"], merged["gpu_without_api"]), (30, 0))
        self.assertIn("clock", " ".join(merged["warnings"]) + self.run_cutline("info", *files).stdout)
        self.assertEqual(
            self.run_cutline("view", *files, "--print", "--size", "120x40").stdout.count("CUDA HW"), 3
        )
        self.run_cutline("record", "--", *launcher, PROGRAM, "init", "launch=10")
        self.assertEqual(self.column("SELECT rank FROM processes ORDER BY 1"), [0, 1, 2])


class Live(StandinTest):
    def tmux(self, *arguments):
        return subprocess.run(
            ["tmux", "-f", "/dev/null", "-S", self.folder / "tmux", *arguments],
            cwd=self.folder,
            text=True,
            capture_output=True,
            env={**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"},
        ).stdout

    def await_screen(self, text):
        self.await_true(lambda: text in self.tmux("capture-pane", "-p"))

    def test_viewer_and_program_share_a_terminal(self):
        shutil.which("tmux") or self.skipTest("tmux is not installed")
        self.addCleanup(self.tmux, "kill-server")
        steps = "nvtx init launch=5 await=more upload=64 await=go exit=3"
        self.tmux(
            "new-session",
            "-d",
            "-x",
            "120",
            "-y",
            "40",
            f"{self.cutline} record --live --spool-dir spools -- {PROGRAM} {steps}; echo status $?; sleep 60",
        )
        self.await_screen("stream 7")
        (self.folder / "more").touch()
        self.await_true(lambda: self.work() == (5, 1, 0))
        self.tmux("send-keys", "q")
        self.await_screen("still recording")
        (self.folder / "go").touch()
        self.await_screen("status 3")
        self.assertEqual((self.folder / "cutline.db.log").read_text(), "0 0 1 1 0 0 -1\n")


if __name__ == "__main__":
    standins.main()
