#include "base/alloc.h"
#include "base/command_line.h"
#include "support/test.h"

#include <stdlib.h>

static void only_programs_scripts_and_modules_are_kept(void **state)
{
    static const char *const CASES[][2] = {
        {"./app SECRET --api-key=SECRET notes.py", "./app"},
        {"HF_TOKEN=SECRET /runs/lr=3/app SECRET", "/runs/lr=3/app"},
        {"env -i HF_TOKEN=SECRET A='b SECRET' python3.12 -u train.py SECRET", "env python3.12 train.py"},
        {"env HF_TOKEN=SECRET ./app SECRET", "env ./app"},
        {"env -S './app -k' SECRET", "env"},
        {"python -X SECRET -Wignore 'my train.py' -m SECRET", "python 'my train.py'"},
        {"python -um vllm.serve --api-key SECRET", "python -m vllm.serve"},
        {"python -mvllm SECRET", "python -mvllm"},
        {"python -c 'login(\"SECRET\")' SECRET.py", "python -c"},
        {"python -ucSECRET", "python -c"},
        {"python - SECRET", "python"},
        {"bash -lc 'TOKEN=SECRET ./app' SECRET", "bash -c"},
        {"/bin/bash -eo pipefail job.sh SECRET", "/bin/bash job.sh"},
        {"sh -s SECRET", "sh"},
        {"torchrun --standalone --rdzv-id SECRET --nproc-per-node 8 train.py SECRET", "torchrun train.py"},
        {"torchrun --nnodes=2 -m pkg.train SECRET", "torchrun -m pkg.train"},
        {"python -m torch.distributed.run --nnodes 2 a.py SECRET", "python -m torch.distributed.run a.py"},
        {"python /venv/bin/torchrun --nnodes 2 a.py SECRET", "python /venv/bin/torchrun a.py"},
        {"mpirun -x TOKEN=SECRET -n 8 ./app SECRET", "mpirun ./app"},
        {"mpirun --oversubscribe ./app SECRET", "mpirun"},
        {"mpirun --bind-to core -np 1 bin/train --config SECRET.py", "mpirun"},
        {"timeout -s KILL 10 bin/train --token abc.SECRET.R", "timeout"},
        {"srun -n8 --export=ALL,TOKEN=SECRET ./app SECRET", "srun ./app"},
        {"srun -m SECRET python a.py SECRET", "srun python a.py"},
        {"uv run --index https://me:SECRET@host/x.py a.py SECRET", "uv run a.py"},
        {"julia --eval=SECRET SECRET", "julia"},
        {"'trainer --key SECRET' SECRET", "trainer"},
        {"'/bin/trainer SECRET'", "/bin/trainer"},
        {"'/my work/app' SECRET", "'/my work/app'"},
        {"python -m", "python -m"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *once = command_line_shorten_text(CASES[i][0]), *twice = command_line_shorten_text(once);
        assert_string_equal(once, CASES[i][1]);
        assert_string_equal(twice, once);
        free(once);
        free(twice);
    }
}

static void a_word_that_was_cut_off_is_left_out(void **state)
{
    char words[] = "python\0train.py";
    assert_int_equal(command_line_shorten(words, sizeof words - 2), sizeof "python");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_programs_scripts_and_modules_are_kept),
                                       cmocka_unit_test(a_word_that_was_cut_off_is_left_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
