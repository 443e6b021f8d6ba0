#include "collect/guest/stacks/policy.h"
#include "collect/record/stacks/setting.h"
#include "db/model.h"
#include "support/test.h"

static bool wants(const char *option, enum api_class class, int64_t direction, int64_t result,
                  int64_t duration_ns)
{
    struct stack_setting setting;
    assert_true(stack_setting_parse(option, &setting));
    return stack_policy_wants(&setting, &(struct finished_call){class, direction, result, duration_ns});
}

static void a_threshold_is_strict_but_for_failures(void **state)
{
    assert_false(wants("1ms", API_STREAM_SYNC, UNKNOWN, 0, 999999));
    assert_true(wants("1ms", API_LAUNCH, UNKNOWN, 0, 1000001));
    assert_true(wants("1ms", API_LAUNCH, UNKNOWN, 700, 1));
    assert_false(wants("1ms", API_STREAM_QUERY, UNKNOWN, 600, 1));
    assert_false(wants("1ms", API_BOOKKEEPING, UNKNOWN, UNKNOWN, 1));
    assert_true(wants("all", API_LAUNCH, UNKNOWN, 0, 0));
    assert_false(wants("none", API_LAUNCH, UNKNOWN, 700, 1000000000));
    struct stack_setting setting;
    assert_false(stack_setting_parse("50", &setting) || stack_setting_parse("-1ms", &setting) ||
                 stack_setting_parse("", &setting));
}

static void auto_takes_every_wait_and_not_short_launches(void **state)
{
    assert_true(wants("auto", API_COPY, DIRECTION_DEVICE_TO_HOST, 0, 1));
    assert_true(wants("auto", API_STREAM_SYNC, UNKNOWN, 0, 0));
    assert_false(wants("auto", API_COPY, DIRECTION_DEVICE_TO_DEVICE, 0, 20000));
    assert_false(wants("auto", API_LAUNCH, UNKNOWN, 0, 20000));
    assert_true(wants("auto", API_LAUNCH, UNKNOWN, 0, 80000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threshold_is_strict_but_for_failures),
        cmocka_unit_test(auto_takes_every_wait_and_not_short_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
