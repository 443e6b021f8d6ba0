#include "collect/guest/stacks/policy.h"
#include "collect/record/stacks/setting.h"
#include "db/model.h"
#include "support/test.h"

#define SOME_TIME_NS INT64_C(1700000000000000000)

static bool wants(const char *option, enum api_class class, int64_t direction, int64_t result,
                  int64_t duration_ns)
{
    struct stack_setting setting;
    assert_true(stack_setting_parse(option, &setting));
    struct finished_call call = {class, direction, result, SOME_TIME_NS, SOME_TIME_NS + duration_ns};
    return stack_policy_wants(&setting, &(struct stack_ration){0}, &call);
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

static void auto_takes_short_waits_and_not_short_launches(void **state)
{
    assert_true(wants("auto", API_COPY, DIRECTION_DEVICE_TO_HOST, 0, 20000));
    assert_true(wants("auto", API_STREAM_SYNC, UNKNOWN, 0, 20000));
    assert_false(wants("auto", API_STREAM_SYNC, UNKNOWN, 0, 2000));
    assert_false(wants("auto", API_COPY, DIRECTION_DEVICE_TO_DEVICE, 0, 20000));
    assert_false(wants("auto", API_LAUNCH, UNKNOWN, 0, 20000));
    assert_true(wants("auto", API_LAUNCH, UNKNOWN, 0, 80000));
}

static void auto_spends_two_percent_on_a_loop_of_waits_and_misses_no_long_call(void **state)
{
    struct stack_setting setting = {STACKS_AUTO, 0};
    struct stack_ration ration = {0};
    int64_t now_ns = SOME_TIME_NS, spent_ns = 0, cost_ns = 30000;
    for (int i = 1; i <= 1000000; i++) {
        bool is_long = i % 10000 == 0;
        struct finished_call call = {API_STREAM_SYNC, UNKNOWN, 0, now_ns,
                                     now_ns + (is_long ? 2000000 : 20000)};
        now_ns = call.end_ns;
        bool wanted = stack_policy_wants(&setting, &ration, &call);
        assert_true(wanted || !is_long);
        if (wanted) {
            now_ns += cost_ns;
            spent_ns += cost_ns;
            stack_policy_charge(&ration, &call, now_ns);
        }
    }
    assert_in_range(spent_ns * 1000 / (now_ns - SOME_TIME_NS), 19, 21);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threshold_is_strict_but_for_failures),
        cmocka_unit_test(auto_takes_short_waits_and_not_short_launches),
        cmocka_unit_test(auto_spends_two_percent_on_a_loop_of_waits_and_misses_no_long_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
