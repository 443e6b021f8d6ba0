#include "collect/guest/peers.h"
#include "support/test.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool may_exist_among(const char *const *names)
{
    const char *path = test_path("dev");
    assert_int_equal(mkdir(path, 0700), 0);
    int folder = open(path, O_RDONLY);
    for (; *names; names++)
        assert_int_equal(close(openat(folder, *names, O_CREAT | O_WRONLY, 0600)), 0);
    close(folder);
    return peers_may_exist(path);
}

#define MAY_EXIST_AMONG(...) may_exist_among((const char *[]){__VA_ARGS__, NULL})

static void only_one_gpu_and_no_fabric_rules_peers_out(void **state)
{
    assert_false(MAY_EXIST_AMONG("null", "nvidia5", "nvidiactl", "nvidia-uvm", "nvidia-caps"));
    assert_true(MAY_EXIST_AMONG("nvidia0", "nvidia12", "nvidiactl"));
    assert_true(MAY_EXIST_AMONG("nvidia0", "nvidia-caps-imex-channels"));
    assert_true(MAY_EXIST_AMONG("dxg")); /* WSL, with any number of GPUs */
    assert_true(peers_may_exist(test_path("absent")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_one_gpu_and_no_fabric_rules_peers_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
