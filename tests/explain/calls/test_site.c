#include "db/source_stamp.h"
#include "explain/calls/site.h"
#include "support/test.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NATIVE(function_, file_, line_, module_)                                         \
    {                                                                                    \
        .language = "native", .function = (function_), .file = (file_), .line = (line_), \
        .module = (module_), .offset = 0x2a                                              \
    }
#define BARE(function, module) NATIVE(function, NULL, UNKNOWN, module)
#define PYTHON(function_, file_, line_)                                                                    \
    {                                                                                                      \
        .language = "python", .function = (function_), .file = (file_), .line = (line_), .offset = UNKNOWN \
    }

static void check_site(const char *expected, const struct frame *frames, size_t count)
{
    const struct frame *site = site_in_frames(frames, count);
    struct buffer text = {0};
    if (site)
        site_describe(&text, site, SITE_BRIEF);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

#define assert_site(expected, ...)                      \
    do {                                                \
        const struct frame frames[] = {__VA_ARGS__};    \
        check_site(expected, frames, COUNT_OF(frames)); \
    } while (0)

static void python_skips_the_framework_and_the_library(void **state)
{
    assert_site(
        "train.py:12 in step", BARE("cudaMemcpyAsync", "/env/lib/libcudart.so.13"),
        BARE("at::native::copy_(at::Tensor&)", "/src/pytorch/build/lib/libtorch_cuda.so"),
        NATIVE("cfunction_call", "/tmp/Python/Objects/methodobject.c", 5, "/env/bin/python3.12"),
        PYTHON("forward", "/env/lib/python3.12/site-packages/torch/nn/modules/linear.py", 3),
        PYTHON("inner", "/usr/lib/python3.12/contextlib.py", 81),
        PYTHON("_call_impl", "torch/nn/module.py", 9), PYTHON("<built-in method item>", NULL, UNKNOWN),
        PYTHON("step", "/home/me/torch/train.py", 12), PYTHON("<module>", "/home/me/torch/train.py", 40));
    assert_site("a.py:2 in f", PYTHON("launcher", "<string>", 1), PYTHON("f", "a.py", 2));
    assert_site("<string>:2 in f", PYTHON("f", "<string>", 2), PYTHON("<module>", "<string>", 3));
    assert_site("", PYTHON("run", "threading.py", 1), PYTHON("_run_code", "<frozen runpy>", 88));
}

static void a_launch_is_blamed_on_its_caller_and_not_on_the_kernel(void **state)
{
    assert_site("app.cu:30 in main", BARE("libcudart_static_5382377d", "/app"),
                BARE("cudaLaunchKernel", "/app"),
                NATIVE("cudaLaunchKernel<char>", "/opt/cuda/include/cuda_runtime.h", 216, "/app"),
                NATIVE("__device_stub__Z4spinx(long long)", "/tmp/tmpxft_1-6_app.cudafe1.stub.c", 14, "/app"),
                NATIVE("spin(long long)", "/me/app.cu", 4, "/app"), NATIVE("main", "/me/app.cu", 30, "/app"));
    assert_site("main (app+0x2a)", BARE("cudaLaunchKernel", "/app"),
                BARE("__device_stub__Z4spinx(long long)", "/app"), BARE("main", "/app"));
}

static void a_caller_is_not_mistaken_for_the_kernel(void **state)
{
    static const char LAMBDA[] = "__device_stub__Z4eachIZ5solvevEUnvdl0_PFvvE5solve1_EvT_";
    assert_site("solve (app+0x2a)", BARE(LAMBDA, "/app"), BARE("solve()", "/app"), BARE("main", "/app"));
    assert_site("solve (app+0x2a)", BARE(LAMBDA, "/app"), BARE("void each<int>(int)", "/app"),
                BARE("solve()", "/app"));
    assert_site("scale (app+0x2a)", BARE("void __wrapper__device_stub_scale_rows<float>(float*&)", "/app"),
                BARE("scale(float*)", "/app"), BARE("main", "/app"));
    assert_site("step (app+0x2a)", BARE("__device_stub__Z4stepPf(float*)", "/app"),
                BARE("Solver::step()", "/app"), BARE("main", "/app"));
    assert_site("fft (app+0x2a)", BARE("__device_stub__ZN3fft4passEf(float)", "/app"), BARE("fft()", "/app"));
    assert_site("main (app+0x2a)", BARE("__device_stub__ZN3fft4passEf(float)", "/app"),
                BARE("fft::pass(float)", "/app"), BARE("main", "/app"));
    assert_site("f (app+0x2a)", BARE("__device_stub__ZN99f", "/app"), BARE("f()", "/app"));
}

static void own_code_may_be_named_like_a_library(void **state)
{
    const char *const own[] = {"/me/include/cuda_utils.h", "/me/include/cuda/buffer.cuh",
                               "/me/thrust/sort.cu", "/me/pybind11/bind.cpp"};
    const char *const foreign[] = {"/env/include/cuda_runtime.h", "/env/include/cuda/stream_ref",
                                   "/env/include/cuda/__stream/stream_ref.h", "/me/deps/thrust/copy.h"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        const struct frame frames[] = {NATIVE("f", foreign[i], 1, "/app"), NATIVE("g", own[i], 2, "/app"),
                                       NATIVE("main", "/me/a.cu", 3, "/app")};
        assert_ptr_equal(site_in_frames(frames, COUNT_OF(frames)), &frames[1]);
    }
    assert_site("a.cu:3 in f", BARE("g", "/sdk/libacccuda.so"),
                NATIVE("f", "/me/a.cu", 3, "/me/libaccel.so"));
    assert_site("a.cu:3 in f", NATIVE("f", "/me/a.cu", 3, "/me/python_bindings.so"));
}

static void what_only_starts_installed_code_is_no_site(void **state)
{
    const struct frame serve = PYTHON("main", "/env/lib/python3.12/site-packages/server/cli.py", 9);
    assert_site("", serve, PYTHON("<module>", "/env/bin/server", 8));
    assert_site("train:8 in <module>", serve, PYTHON("<module>", "/home/me/bin/train", 8));
    assert_site("", serve, PYTHON("spawn_main", "/usr/lib/python3.12/multiprocessing/spawn.py", 122),
                PYTHON("<module>", "<string>", 1));
    assert_site("<string>:1 in <module>", serve, PYTHON("<module>", "<string>", 1));
    assert_site("a.py:2 in f", PYTHON("load", "pickle.py", 1), PYTHON("f", "a.py", 2));
}

static void operators_keep_their_names(void **state)
{
    assert_site("a.cu:1 in operator bool", NATIVE("Buffer::operator bool()", "/a.cu", 1, "/app"));
    assert_site("a.cu:1 in operator<", NATIVE("Buffer::operator<(Buffer const&) const", "/a.cu", 1, "/app"));
    assert_site("a.cu:1 in operator std::string",
                NATIVE("Buffer::operator std::string()", "/a.cu", 1, "/app"));
    assert_site("a.cu:1", NATIVE("B::operator<(B)::{lambda()#1}::operator()() const", "/a.cu", 1, "/app"));
    assert_site("a.cu:1 in run", NATIVE("void run<B::operator()()::Tag>()", "/a.cu", 1, "/app"));
    assert_site("a.cu:1 in apply_operator", NATIVE("apply_operator()", "/a.cu", 1, "/app"));
}

static void templates_from_libraries_are_skipped_and_wrappers_kept(void **state)
{
    assert_site("solve (app+0x2a)", BARE("cudaFree", "/app"),
                BARE("void thrust::free<int, float>(int*)", "/app"),
                BARE("void mine::solve<std::vector<int> >(int)", "/app"));
    assert_site("util.cu:7 in cudaRelease", BARE("cudaFree", "/app"),
                NATIVE("cudaRelease(void*)", "/me/util.cu", 7, "/app"));
}

static void stripped_code_is_a_site_only_past_the_runtime(void **state)
{
    assert_site("app+0x2a", BARE("cudaFree", "/usr/local/cuda/lib64/libcudart.so.13"), BARE(NULL, "/app"));
    assert_site("", BARE(NULL, "/app"), BARE(NULL, "/app"), BARE("__libc_start_main", "/lib/libc.so.6"));
    assert_site("0x401c82", BARE("0x7fd990700588", NULL), BARE("cudaMalloc", NULL), BARE("0x401c82", NULL));
    assert_site("a.c:3 in main", BARE("vendor_run", "/me/libvendor.so"),
                NATIVE("main", "/me/a.c", 3, "/app"));
}

static void a_definitions_line_is_not_passed_off_as_the_calls(void **state)
{
    struct error error;
    const char *path = test_path("definitions.db");
    struct writer *writer = writer_create(path, WRITER_BULK, &error);
    writer_property(writer, 0, "stack_lines", "definition");
    int64_t stack = writer_stack(writer, &(struct frame)PYTHON("step", "me/train.py", 8), 1);
    const struct frame recorded[] = {BARE("cudaFree", "/lib/libcudart.so"), PYTHON("step", "/me/a.py", 9)};
    int64_t merged_in = writer_stack(writer, recorded, COUNT_OF(recorded));
    assert_true(writer_finish(writer, &error));
    struct trace *trace = trace_open(path, &error);
    struct buffer text = {0};
    site_describe(&text, site_of_stack(trace, stack), SITE_FULL);
    assert_string_equal(text.data, "step (defined at me/train.py:8)");
    buffer_clear(&text);
    site_describe(&text, site_of_stack(trace, merged_in), SITE_BRIEF);
    assert_string_equal(text.data, "a.py:9 in step");
    assert_null(site_of_stack(trace, UNKNOWN));
    buffer_free(&text);
    trace_close(trace);
}

/* Asks a trace whose program started at `epoch_ns`, and whose recorder saw `stamped`. */
static void check_source(const char *stamped, int64_t epoch_ns, const char *path, int64_t line,
                         const char *expected)
{
    struct error error;
    const char *trace_path = test_path("source.db");
    struct writer *writer = writer_create(trace_path, WRITER_BULK, &error);
    source_stamp_write(writer, stamped, epoch_ns);
    assert_true(writer_finish(writer, &error));
    struct trace *trace = trace_open(trace_path, &error);
    struct buffer text = {0};
    assert_int_equal(site_source_line(&text, trace, &(struct frame){.file = path, .line = line}),
                     expected[0] != 0);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    trace_close(trace);
}

static void source_comes_only_from_small_regular_recorded_files(void **state)
{
    const char *path = test_path("a.py"), *pipe = test_path("pipe.py");
    char cut[SITE_MAX_LINE_BYTES] = {0};
    memset(cut, 'x', sizeof cut - 1);
    FILE *file = fopen(path, "w");
    fprintf(file, "import torch\n\t  loss.item()\t# why \r\n\n%sé and more\nlast", cut);
    fclose(file);
    const char *const lines[] = {"", "import torch", "loss.item() # why", "", cut, "last", ""};
    for (size_t line = 0; line < COUNT_OF(lines); line++)
        check_source(path, INT64_MAX, path, (int64_t)line, lines[line]);
    check_source(path, INT64_MAX, path, INT64_MAX, "");
    check_source(path, 0, path, 1, ""); /* edited while the program ran */
    assert_int_equal(mkfifo(pipe, 0600), 0);
    check_source(pipe, INT64_MAX, path, 1, "");
    check_source(pipe, INT64_MAX, pipe, 1, "");
    assert_int_equal(truncate(path, SITE_MAX_FILE_BYTES + 1), 0);
    check_source(path, INT64_MAX, path, 1, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_skips_the_framework_and_the_library),
        cmocka_unit_test(a_launch_is_blamed_on_its_caller_and_not_on_the_kernel),
        cmocka_unit_test(a_caller_is_not_mistaken_for_the_kernel),
        cmocka_unit_test(own_code_may_be_named_like_a_library),
        cmocka_unit_test(what_only_starts_installed_code_is_no_site),
        cmocka_unit_test(operators_keep_their_names),
        cmocka_unit_test(templates_from_libraries_are_skipped_and_wrappers_kept),
        cmocka_unit_test(stripped_code_is_a_site_only_past_the_runtime),
        cmocka_unit_test(a_definitions_line_is_not_passed_off_as_the_calls),
        cmocka_unit_test(source_comes_only_from_small_regular_recorded_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
