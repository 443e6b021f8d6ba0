#include "base/alloc.h"
#include "base/api.h"
#include "base/json.h"
#include "base/map.h"
#include "base/names.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static void quantities_read_well(void **state)
{
    (void)state;
    assert_string_equal(units_duration(999).text, "999 ns");
    assert_string_equal(units_duration(-1449).text, "-1.4 µs");
    assert_string_equal(units_duration(99960).text, "100 µs");
    assert_string_equal(units_duration(999600).text, "1.0 ms");
    assert_string_equal(units_duration(INT64_C(200000000000)).text, "3 min 20 s");
    assert_string_equal(units_duration(INT64_MAX).text, "2562047 h 47 min");
    assert_string_equal(units_time(151812999).text, "151.812 ms");
    assert_string_equal(units_bytes(0).text, "0 B");
    assert_string_equal(units_bytes(3296).text, "3.2 KiB");
    assert_string_equal(units_bytes(65536).text, "64 KiB");
    assert_string_equal(units_bytes(65537).text, "64.0 KiB");
    assert_string_equal(units_rate(1230, 100).text, "12.3 GB/s");
    assert_string_equal(units_rate(1, 0).text, "?");
    assert_string_equal(units_count(-144034).text, "-144,034");
    assert_string_equal(units_count(UNKNOWN).text, "?");
}

static void quantities_parse_exactly(void **state)
{
    (void)state;
    int64_t value;
    assert_true(units_parse_duration("1.5 ms", 0, &value) && value == 1500000);
    assert_true(units_parse_duration("3µs", 0, &value) && value == 3000);
    assert_true(units_parse_duration("2", 1000, &value) && value == 2000);
    assert_true(units_parse_bytes("1.5G", &value) && value == 1610612736);
    assert_true(units_parse_scaled("1712195495505582.988", 1000, &value) &&
                value == INT64_C(1712195495505582988));
    static const char *const bad[] = {"", "2", "ms", "1..2s", "1e3s", "99999999999h", "2 parsecs"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_duration(bad[i], 0, &value));
    assert_false(units_parse_bytes("-1K", &value));
    assert_false(units_parse_integer("9223372036854775808", &value));
}

static void text_stays_text(void **state)
{
    (void)state;
    struct buffer out = {0};
    text_clean(&out, "a\x1b[2J\xc2\x9b\xff\xe2\x80\xae\n\xc0\x80z\xe2\x80",
               false); /* NOLINT(misc-misleading-bidirectional) */
    assert_string_equal(out.data, "a�[2J��� ��z��");
    buffer_clear(&out);
    text_clean(&out, "3 µs → 漢", true);
    assert_string_equal(out.data, "3 us > ??");
    buffer_clear(&out);
    assert_int_equal(text_fit(&out, "漢字漢字", 6, false), 5);
    assert_string_equal(out.data, "漢字…");
    assert_int_equal(text_line_length("it took 3 ms in all", 11), strlen("it took"));
    assert_int_equal(text_line_length("漢字漢字", 5), strlen("漢字"));
    assert_int_equal(text_width("e\u0301"), 1);
    assert_int_equal(text_width("\u0915\u093e"), 2);
    assert_int_equal(text_width("\u1112\u1161\u11ab"), 2);
    buffer_clear(&out);
    text_shell_quote(&out, "it's $x");
    assert_string_equal(out.data, "'it'\\''s $x'");
    buffer_free(&out);
}

static void printers_keep_only_their_own_newlines(void **state)
{
    (void)state;
    char *printed;
    size_t size;
    FILE *out = open_memstream(&printed, &size);
    text_print(out, "%s\n\n%d %s\n", "a\nb", 1, "c\n");
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_string(&json, "s", "\"\\\x1b\xc2\x9b\xff");
    json_array(&json, "n");
    json_integer(&json, NULL, INT64_MIN + 1);
    json_integer(&json, NULL, UNKNOWN);
    json_array_end(&json);
    json_object_end(&json);
    json_finish(&json);
    fclose(out);
    assert_string_equal(
        printed, "a b\n\n1 c \n{\"s\":\"\\\"\\\\\\u001b\\u009b�\",\"n\":[-9223372036854775807,null]}\n");
    free(printed);
}

static void kernel_names_shorten(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"_Z14vec_add_kernelPfS_S_j", "vec_add_kernel"},
        {"void at::native::fill<4, at::F<float> >(int, at::F<float>)", "fill"},
        {"void (anonymous namespace)::softmax<float, (bool)0>(float *)", "softmax"},
        {"void at::native::(anonymous namespace)::cat<(1>2)>(int)", "cat"},
        {"void at::native::<unnamed>::norm<float>(T1)", "norm"},
        {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int>(P<int>)", "kernel"},
        {"void main::{lambda(int)#1}::run(int) [clone .kd]", "run"},
        {"sm90_xmma_gemm_f32f32", "sm90_xmma_gemm_f32f32"},
        {"Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"<", "<"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *full = names_demangle(cases[i][0]), *brief = names_short_kernel(full);
        assert_string_equal(brief, cases[i][1]);
        free(full);
        free(brief);
    }
}

static void calls_are_known_in_every_spelling(void **state)
{
    (void)state;
    assert_int_equal(api_classify("__cudaLaunchKernel_ptsz_v13000"), API_LAUNCH);
    assert_int_equal(api_classify("hipExtModuleLaunchKernel"), API_LAUNCH);
    assert_int_equal(api_classify("cuLaunchHostFunc"), API_HOST_FUNC);
    assert_int_equal(api_classify("cuMemcpyHtoDAsync_v2_ptsz"), API_COPY);
    assert_int_equal(api_classify("cuMemSetAccess"), API_OTHER);
    assert_int_equal(api_classify("cuMemAllocFromPoolAsync"), API_ALLOC_ASYNC);
    assert_int_equal(api_classify("cudaStreamGetCaptureInfo_v2_v11030"), API_BOOKKEEPING);
    assert_int_equal(api_classify("cudaNewInNextYearsToolkit"), API_OTHER);
    assert_int_equal(api_classify("cu_v2"), API_OTHER);
    assert_int_equal(api_short_length("cudaMemcpy_ptds_v7000"), strlen("cudaMemcpy"));
    assert_true(api_is_per_thread("cudaMemcpy_ptds_v7000"));
    assert_false(api_is_per_thread("cudaGraphAddEmptyNode_v10000"));
}

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    struct map map = {0};
    int64_t plain[200] = {0};
    uint64_t seed = 1;
    for (int64_t step = 1; step < 50000; step++) {
        int64_t key = test_random(&seed, 200);
        const int64_t *found = map_find(&map, key / 8, key % 8);
        assert_int_equal(found ? *found : 0, plain[key]);
        plain[key] = test_random(&seed, 2) * step;
        if (plain[key])
            *map_slot(&map, key / 8, key % 8) = step;
        else
            map_remove(&map, key / 8, key % 8);
    }
    map_free(&map);
}

static void vectors_sort_search_and_fill_slots(void **state)
{
    struct pair {
        int64_t key, count;
    };
    VEC(struct pair) pairs = {0};
    struct map slots = {0};
    vec_sort_by(&pairs, RISING(key));
    assert_int_equal(FIRST_WHERE(i, pairs.count, pairs.items[i].key > 0), 0);
    static const int64_t keys[] = {INT64_MAX, 5, INT64_MIN, 5, 7, 7, 5, 2, 2};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        vec_at_slot(&pairs, map_slot(&slots, keys[i], 0), (struct pair){keys[i], 0})->count++;
    vec_sort_by(&pairs, FALLING(count), RISING(key));
    static const struct pair sorted[] = {{5, 3}, {2, 2}, {7, 2}, {INT64_MIN, 1}, {INT64_MAX, 1}};
    assert_int_equal(pairs.count, COUNT_OF(sorted));
    assert_memory_equal(pairs.items, sorted, sizeof sorted);
    static const size_t firsts[] = {5, 3, 1, 0};
    for (int64_t most = 0; most < 4; most++)
        assert_int_equal(FIRST_WHERE(i, pairs.count, pairs.items[i].count <= most), firsts[most]);
    vec_free(&pairs);
    map_free(&slots);
}

static void numbered_names_share_a_pattern(void **state)
{
    static const char *const cases[][2] = {{"ProfilerStep#7", "ProfilerStep#*"},
                                           {"step 3/100", "step *"},
                                           {"conv2d_3", "conv2d_*"},
                                           {"layer1.relu", "layer1.relu"},
                                           {"第1歩", "第1歩"},
                                           {"load()", "load()"},
                                           {"", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *pattern = pattern_of_stem(cases[i][0]);
        assert_string_equal(pattern, cases[i][1]);
        assert_true(pattern_matches(pattern, cases[i][0]));
        free(pattern);
    }
}

static void generic_kernels_go_by_their_functor(void **state)
{
    static const char *const cases[][2] = {
        {"void at::native::vectorized_elementwise_kernel<4, at::native::BUnaryFunctor<c10::Half, c10::Half, "
         "bool, at::native::(anonymous namespace)::CompareFunctor<c10::Half> >, std::array<char*, 2ul> "
         ">(int)",
         "CompareFunctor"},
        {"void at::elementwise_kernel<128, 2, gpu_kernel_impl<CUDAFunctor_add<float> "
         ">(Base&)::{lambda(int)#1}>(int)",
         "CUDAFunctor_add"},
        {"void at::elementwise_kernel<(int)4, void native::<unnamed>::pow_impl<float>(T2)::"
         "[lambda(float) (instance 1)]>(int)",
         "pow_impl"},
        {"void at::elementwise_kernel<(int)8, bfloat16_copy_kernel(Base &)::[lambda(float) (instance "
         "1)]>(int)",
         "bfloat16_copy_kernel"},
        {"void at::elementwise_kernel<BFloat16, [lambda(int) (instance 1)]>(int)", "no better name"},
        {"void Eigen::EigenMetaKernel<TensorAssignOp<TensorMap<float, Eigen::MakePointer>, "
         "scalar_right<float, scalar_sum_op<float> > >, Eigen::GpuDevice>(int)",
         "scalar_sum_op"},
        {"void cutlass::Kernel2<gemm_128x64>(gemm_128x64::Params)", "gemm_128x64"},
        {"void reduce_kernel<Matrix>(float*)", "no better name"},
        {"void at::reduce_kernel<512, float", "no better name"},
        {"<", "no better name"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *brief = names_short_kernel(cases[i][0]), *shown = names_shown(brief, cases[i][0]);
        assert_string_equal(shown ? shown : "no better name", cases[i][1]);
        free(shown);
        free(brief);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantities_read_well),
                                       cmocka_unit_test(quantities_parse_exactly),
                                       cmocka_unit_test(text_stays_text),
                                       cmocka_unit_test(printers_keep_only_their_own_newlines),
                                       cmocka_unit_test(kernel_names_shorten),
                                       cmocka_unit_test(generic_kernels_go_by_their_functor),
                                       cmocka_unit_test(calls_are_known_in_every_spelling),
                                       cmocka_unit_test(a_map_agrees_with_an_array),
                                       cmocka_unit_test(vectors_sort_search_and_fill_slots),
                                       cmocka_unit_test(numbered_names_share_a_pattern)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
