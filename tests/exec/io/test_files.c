/* Where saving and printing write, and what a failure leaves. tests/exchange checks the bytes. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/runtime.h"

enum { HEADER_BYTES = 128, NOBODY = 65534 };

static char folder[32];

static int count_files(bool remove_them) {
    int count = 0;
    DIR *listing = opendir(".");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
        count++;
        if (remove_them) remove(entry->d_name);
    }
    if (listing) closedir(listing);
    return count;
}

static int enter_folder(void **state) {
    snprintf(folder, sizeof folder, "/tmp/ingot-files-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || open_context(state);
}

static int leave_folder(void **state) {
    if (chdir(folder)) return 1;
    count_files(true);
    return chdir("/") || rmdir(folder) || close_context(state);
}

static void save(ig_tensor *tensor, const char *path) {
    assert_int_equal(ig_save_npy(tensor, path), IG_OK);
}

static mode_t mode_of(const char *path) {
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode;
}

static void permissions_follow_the_umask_and_then_stay(void **state) {
    (void)state;
    mode_t before = umask(027);
    save(VECTOR(cpu, 1), "x");
    assert_int_equal(mode_of("x"), S_IFREG | 0640);
    chmod("x", 0606);
    save(VECTOR(cpu, 2), "x");
    umask(before);
    assert_int_equal(mode_of("x"), S_IFREG | 0606);
    assert_reads(ig_load_npy(cpu, "x"), 2);
    assert_int_equal(count_files(false), 1);
}

static void a_read_only_file_is_not_replaced(void **state) {
    (void)state;
    save(VECTOR(cpu, 1), "x");
    chmod("x", 0444);
    chmod(".", 0777);
    bool was_root = geteuid() == 0;
    if (was_root && seteuid(NOBODY) != 0) skip();
    ig_status status = ig_save_npy(VECTOR(cpu, 2), "x");
    if (was_root) assert_int_equal(seteuid(0), 0);
    assert_fails(status, IG_IO_ERROR, "Permission denied");
    assert_reads(ig_load_npy(cpu, "x"), 1);
}

static void links_are_followed(void **state) {
    (void)state;
    assert_false(symlink("second", "first") || symlink("x", "second") || symlink("loop", "loop"));
    for (int32_t value = 0; value < 2; value++) { /* at first they lead nowhere */
        save(VECTOR(cpu, value), "./first");
        assert_reads(ig_load_npy(cpu, "x"), value);
    }
    assert_true(S_ISLNK(mode_of("first")) && S_ISLNK(mode_of("second")));
    assert_fails(ig_save_npy(VECTOR(cpu, 1), "loop"), IG_IO_ERROR, strerror(ELOOP));
}

static void an_open_descriptor_is_written_where_it_stands(void **state) {
    (void)state;
    int file = open("log", O_WRONLY | O_CREAT, 0600), output = dup(STDOUT_FILENO);
    fflush(stdout);
    dup2(file, STDOUT_FILENO);
    ig_status first = ig_save_npy(VECTOR(cpu, 1), "/dev/stdout");
    ig_status second = ig_save_npy(VECTOR(cpu, 2), "/dev/fd/1");
    dup2(output, STDOUT_FILENO);
    assert_true(first == IG_OK && second == IG_OK);
    assert_int_equal(lseek(file, 0, SEEK_CUR), 2 * (HEADER_BYTES + sizeof(int32_t)));
    assert_reads(ig_load_npy(cpu, "log"), 1);
    close(file);
    close(output);
}

static void pipes_stay_pipes_and_raise_no_signal(void **state) {
    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    int ends[2] = {open("fifo", O_RDWR)};
    save(VECTOR(cpu, 1, 2), "fifo");
    assert_true(S_ISFIFO(mode_of("fifo")));
    assert_reads(ig_load_npy(cpu, "fifo"), 1, 2);
    close(ends[0]);

    char path[32];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    assert_fails(ig_save_npy(VECTOR(cpu, 1), path), IG_IO_ERROR, "Broken pipe");
    close(ends[1]);
}

static void a_failure_loses_nothing_and_leaves_nothing(void **state) {
    (void)state;
    save(VECTOR(cpu, 7), "x");
    assert_fails(ig_save_npy(ig_div(VECTOR(cpu, 1), VECTOR(cpu, 0)), "x"), IG_DATA_FAULT, "div");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    for (int64_t count = 1000; count <= 1000000; count *= 10) {
        ig_tensor *large = counting(cpu, count);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max});
        ig_status status = ig_save_npy(large, "x");
        setrlimit(RLIMIT_FSIZE, &before);
        assert_fails(status, IG_IO_ERROR, "\"x\" cannot be written, and is left as it was");
    }
    assert_fails(ig_save_npy(VECTOR(cpu, 1), "absent/x"), IG_IO_ERROR, "No such file");
    assert_fails(ig_save_npy(VECTOR(cpu, 1), ""), IG_IO_ERROR, "No such file");
    assert_fails(ig_save_npy(VECTOR(cpu, 1), "."), IG_IO_ERROR, "Is a directory");
    assert_fails(ig_save_npy(ig_cast(VECTOR(cpu, 1), IG_BF16), "x"), IG_BAD_ARGUMENT, "bf16");
    assert_fails(ig_save_npy(VECTOR(cpu, 1), NULL), IG_BAD_ARGUMENT, "path is NULL");
    assert_reads(ig_load_npy(cpu, "x"), 7);
    assert_int_equal(count_files(false), 1);
}

static void a_large_file_is_replaced_exactly_while_its_mapping_stays(void **state) {
    (void)state;
    const int64_t counts[] = {100001, (1 << 18) - HEADER_BYTES / 4, 2500003};
    for (int i = 0; i < 3; i++) {
        ig_tensor *old = counting(cpu, counts[i]), *next = ig_neg(old);
        save(old, "x");
        ig_tensor *mapped = ig_map_npy(cpu, "x");
        save(next, "x");
        struct stat status;
        assert_int_equal(stat("x", &status), 0);
        assert_int_equal(status.st_size, HEADER_BYTES + ig_byte_count(old));
        assert_reads(ig_sum(ig_not_equal(ig_load_npy(cpu, "x"), next), IG_I32), 0);
        assert_reads(ig_sum(ig_not_equal(mapped, old), IG_I32), 0);
    }
    assert_int_equal(count_files(false), 1);
}

static void other_devices_go_through_the_host(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    save(VECTOR(device, 1, 2), "x");
    assert_int_equal(stats().bytes_live, 2 * sizeof(int32_t));
    ig_tensor *sum = ig_add(ig_load_npy(device, "x"), ig_map_npy(device, "x"));
    assert_ptr_equal(ig_device_of(sum), device);
    assert_reads(sum, 2, 4);
}

static ig_status save_one(ig_tensor *tensor, const char *path) {
    return ig_save_safetensors(&tensor, (const char *[]){"x"}, 1, NULL, path);
}

static void an_archive_outlasts_its_file_and_its_tensors_outlast_it(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    assert_int_equal(save_one(VECTOR(device, 1, 2), "x"), IG_OK);
    assert_int_equal(stats().bytes_live, 2 * sizeof(int32_t));
    ig_scope scope = ig_scope_begin(context);
    ig_archive *archive = ig_archive_open(context, "x");
    ig_scope_end(scope);
    assert_int_equal(save_one(VECTOR(cpu, 3), "x"), IG_OK);
    ig_tensor *sum =
        ig_add(ig_archive_tensor(archive, "x", device), ig_archive_map(archive, "x", device));
    ig_archive_close(archive);
    assert_reads(sum, 2, 4);
    assert_reads(ig_archive_tensor(ig_archive_open(context, "x"), "x", cpu), 3);
}

static void an_archive_copies_once_or_not_at_all(void **state) {
    (void)state;
    enum { COUNT = 1 << 18 };
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *tensors[] = {ig_ones(cpu, IG_U8, IG_DIMS(3)), ig_arange(cpu, IG_I64, 0, COUNT, 1)};
    assert_int_equal(ig_save_safetensors(tensors, (const char *[]){"odd", "wide"}, 2, NULL, "x"),
                     IG_OK);
    ig_scope_end(scope);
    ig_archive *archive = ig_archive_open(context, "x");
    const int64_t *mapped = ig_data(ig_archive_map(archive, "wide", cpu), IG_I64, NULL);
    assert_int_equal(stats().bytes_live, 0);
    const int64_t *loaded = ig_data(ig_archive_tensor(archive, "wide", cpu), IG_I64, NULL);
    assert_in_range(stats().bytes_peak, sizeof(int64_t[COUNT]), sizeof(int64_t[2 * COUNT]) - 1);
    assert_int_equal(mapped[COUNT - 1], COUNT - 1);
    assert_memory_equal(mapped, loaded, sizeof(int64_t[COUNT]));
}

static void an_archive_s_failures_lose_nothing(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 1, 0);
    assert_int_equal(save_one(x, "x"), IG_OK);
    assert_fails(save_one(ig_div(x, x), "x"), IG_DATA_FAULT, "div");
    assert_fails(save_one(x, "absent/x"), IG_IO_ERROR, "No such file");
    ig_archive *archive = ig_archive_open(context, "x");
    assert_reads(ig_archive_tensor(archive, "x", cpu), 1, 0);
    assert_int_equal(truncate("x", 9), 0);
    assert_null(ig_archive_tensor(archive, "x", cpu));
    assert_error(IG_IO_ERROR, "is truncated");
    assert_null(ig_archive_map(archive, "x", cpu));
    assert_null(ig_archive_tensor(ig_archive_open(context, "absent"), "x", cpu));
    assert_error(IG_IO_ERROR, "archive_open: \"absent\" cannot be opened");
    assert_int_equal(count_files(false), 1);
}

static void printing_reads_only_what_it_shows(void **state) {
    (void)state;
    char text[128] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    ig_tensor *vast = ig_arange(open_remote(0), IG_I64, 0, INT64_C(1) << 40, 1);
    assert_int_equal(ig_print(ig_div_scalar(vast, 1 << 30), stream), IG_OK);
    assert_string_equal(text, "[   0    0    0 ... 1023 1023 1023]\n");
    assert_in_range(stats().bytes_peak, 1, 1 << 20);
    assert_int_equal(stats().bytes_live, 0);
    rewind(stream);
    memset(text, 0, sizeof text);
    ig_tensor *halves = ig_from_data(cpu, IG_BF16, IG_DIMS(2), (uint16_t[]){0xc040, 0x3dcd}, 4);
    assert_int_equal(ig_print(halves, stream), IG_OK);
    assert_string_equal(text, "[-3.   0.1]\n");
    fclose(stream);
    stream = fopen("/dev/full", "w");
    assert_fails(ig_print(counting(cpu, 500), stream), IG_IO_ERROR, "print: ");
    fclose(stream);
}

#define FILE_TEST(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(permissions_follow_the_umask_and_then_stay),
        FILE_TEST(a_read_only_file_is_not_replaced),
        FILE_TEST(links_are_followed),
        FILE_TEST(an_open_descriptor_is_written_where_it_stands),
        FILE_TEST(pipes_stay_pipes_and_raise_no_signal),
        FILE_TEST(a_failure_loses_nothing_and_leaves_nothing),
        FILE_TEST(a_large_file_is_replaced_exactly_while_its_mapping_stays),
        FILE_TEST(other_devices_go_through_the_host),
        FILE_TEST(an_archive_outlasts_its_file_and_its_tensors_outlast_it),
        FILE_TEST(an_archive_copies_once_or_not_at_all),
        FILE_TEST(an_archive_s_failures_lose_nothing),
        FILE_TEST(printing_reads_only_what_it_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
