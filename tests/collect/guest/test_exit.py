"""A normal end loses nothing, even one that runs no exit handlers."""

import standins

NEVER = "--flush-interval=1h"


class Exit(standins.StandinTest):
    def test_forked_worker(self):
        self.record("push=parent fork init launch=100 upload=8 _exit join pop", NEVER)
        self.assertEqual((self.work(), self.warnings()), ((100, 1, 0), ""))

    def test_the_status_is_kept(self):
        for step in "_exit", "quick_exit":
            self.record(f"init launch=100 {step}=7", "--force", NEVER, status=7)
            self.assertEqual(
                (self.work(), self.count("warnings", "text LIKE '%no times%'")), ((100, 0, 0), 0)
            )

    def test_child_of_a_process_that_uses_cuda_leaves_it_recording(self):
        self.record("init launch=1 fork _exit join launch=1", NEVER)
        self.assertEqual((self.work(), self.warnings()), ((2, 0, 0), ""))


if __name__ == "__main__":
    standins.main()
