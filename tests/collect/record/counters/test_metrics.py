"""`cutline metrics` against the real libcupti, which lists, checks and schedules with no GPU."""

import json

from real_cupti import main
from recording import RecordingTest

CHIPS = ["TU104", "GA100", "AD102", "GH100", "GB100", "GB202"]
FROM_NVPROF = [
    "inst_per_warp",
    "branch_efficiency",
    "warp_execution_efficiency",
    "warp_nonpred_execution_efficiency",
    "inst_replay_overhead",
    "achieved_occupancy",
    "ipc",
    "dram_read_throughput",
    "dram_write_throughput",
]


class Metrics(RecordingTest):
    def ask(self, *arguments, chip="GH100"):
        printed = self.run_cutline("metrics", "--chip", chip, "--json", *arguments).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def names(self, pattern):
        return [row["name"] for row in self.ask(pattern)]

    def plan(self, metrics, chip="GH100"):
        (row,) = self.ask("--passes", metrics, chip=chip)
        return row["metrics"], row["passes"]

    def refusal(self, *arguments, chip="GH100"):
        result = self.run_cutline("metrics", "--chip", chip, *arguments, status=2)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def test_every_generation_has_nvprofs_names(self):
        for chip in CHIPS:
            listed = {row["name"]: row for row in self.ask(chip=chip)}
            self.assertGreater(sum(row["kind"] == "nvprof" for row in listed.values()), 120, chip)
            for name in FROM_NVPROF:
                self.assertEqual(listed[name]["derived"], name == "inst_replay_overhead")
                self.assertTrue(listed[name]["description"])
            self.assertEqual(listed["dram_read_throughput"]["unit"], "byte/second")
            self.assertEqual(listed["achieved_occupancy"]["unit"], "percent")
            self.assertGreater(self.plan("basic,memory,stalls,flops,nvprof", chip)[1], 1)

    def test_a_chip_takes_the_formula_that_it_has(self):
        formulas = [self.ask("dram_read_bytes", chip=chip)[0]["formula"] for chip in ("gh100", "GB202")]
        self.assertEqual(formulas, ["dram__bytes_read.sum", "dram__bytes_op_read.sum"])

    def test_a_set_has_the_modern_names_that_the_chip_has(self):
        self.assertEqual(self.plan("stalls", "GH100")[0], self.plan("stalls", "GA100")[0] + 1)
        self.assertIn("stalled_gmma", self.ask("stalls")[0]["formula"])

    def test_only_names_that_the_chip_has_are_suggested(self):
        self.assertIn("l2_global_load_bytes", self.refusal("--passes", "l2_global_load_byte", chip="GA100"))
        self.assertNotIn("l2_global_load_bytes", self.refusal("--passes", "l2_global_load_byte"))

    def test_patterns(self):
        self.assertEqual(self.names("ipc"), ["ipc", "issued_ipc"])
        self.assertEqual(self.names("g??_efficiency"), ["gld_efficiency", "gst_efficiency"])
        self.assertEqual(self.names("dram__bytes.m??"), ["dram__bytes.max", "dram__bytes.min"])
        self.assertEqual(self.names("lts__t_sector_hit_rate"), ["lts__t_sector_hit_rate.pct"])
        self.assertEqual([row["kind"] for row in self.ask("stalls")], ["set"])

    def test_text_marks_what_is_derived(self):
        printed = self.run_cutline("metrics", "--chip", "GH100", "inst_replay").stdout
        self.assertIn("[derived: smsp__inst_issued.sum / smsp__inst_executed.sum - 1]", printed)

    def test_units_and_descriptions_fit_the_suffix(self):
        for name, unit, ending in (
            ("sm__warps_active.sum", "gpc_cycle*warp", "in flight"),
            ("sm__ctas_active.sum", "cta*gpc_cycle", "in flight"),
            ("dram_read_throughput", "byte/second", ", per second"),
            ("l2_utilization", "percent", ", as a share of the peak"),
        ):
            row = self.ask(name)[0]
            self.assertEqual(row["unit"], unit)
            self.assertTrue(row["description"].endswith(ending), row)

    def test_every_generation_has_what_its_ratios_divide_by(self):
        for chip in CHIPS:
            self.assertEqual(
                self.plan("tex_cache_hit_rate", chip), self.plan("l1tex__t_sector_hit_rate", chip)
            )
            modern = "smsp__sass_average_branch_targets_threads_uniform"
            self.assertEqual(self.plan("branch_efficiency", chip), self.plan(modern, chip))

    def test_sm_efficiency_counts_whole_sms(self):
        self.assertRegex(self.ask("sm_efficiency")[0]["formula"], r"^sm__cycles_active\.")

    def test_one_long_name_does_not_widen_every_line(self):
        printed = self.run_cutline("metrics", "--chip", "GH100").stdout
        line = next(line for line in printed.splitlines() if line.startswith("inst_executed "))
        self.assertLess(line.index("# of warp instructions"), 60)

    def test_passes(self):
        self.assertEqual(self.plan("ipc,ipc, ipc"), (1, 1))
        self.assertEqual(self.plan("sm__inst_executed,sm__inst_executed.sum"), (1, 1))
        self.assertEqual(self.plan(",".join(FROM_NVPROF[:5])), (5, 3))
        self.assertEqual(self.plan("pcie__*_bytes"), (2, 1))
        self.assertGreater(self.plan("*_bytes")[0], 10)

    def test_all_is_every_name_but_the_links(self):
        links = ("pcie_", "nvl", "ctc_")
        listed = [
            row
            for row in self.ask(chip="TU104")
            if row["kind"] != "set" and not row["name"].startswith(links)
        ]
        metrics, passes = self.plan("all", "TU104")
        self.assertEqual(metrics, len(listed))
        self.assertGreater(passes, 30)

    def test_unknown_names_get_suggestions(self):
        for word, wanted in {
            "Branch_Efficency": "did you mean branch_efficiency",
            "occupancy": "achieved_occupancy",
            "dram__byte_read.sum": "did you mean dram__bytes_read",
            "dram__bytes.summ": "did you mean dram__bytes.sum",
            "ecc_throughput": "no true equivalent",
            "zzz*": "lists them all",
            "x" * 5000: "lists them all",
            "ipc,pcie__read_bytes": "recording of their own",
        }.items():
            self.assertIn(wanted, self.refusal("--passes", word))
        self.assertIn("did you mean stalls", self.refusal("stals"))
        self.assertIn("GA100", self.refusal(chip="H100"))
        self.assertNotIn("\x1b", self.refusal("--passes", "\x1b[2J"))

    def test_a_missing_library_is_named(self):
        said = self.run_cutline(
            "metrics", "--chip=GH100", "--cupti", self.folder / "absent.so", status=1
        ).stderr
        self.assertIn("libcupti could not be loaded", said)


if __name__ == "__main__":
    main()
