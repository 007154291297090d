/* Text, and the caches of compiled code in memory and on disk. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "exec/gpu/codegen/code_cache.h"
#include "exec/gpu/codegen/definitions.h"
#include "exec/gpu/codegen/disk_cache.h"
#include "tests/support/folder.h"

static void text_grows_and_stays_failed(void **state) {
    (void)state;
    ig_text text = {0};
    for (int width = 1; width < 20000; width *= 3) {
        size_t before = text.length;
        ig_text_print(&text, "%*d", width, 7);
        assert_int_equal(strlen(text.data), before + (size_t)width);
        assert_int_equal(text.data[text.length - 1], '7');
    }
    size_t length = text.length;
    text.failed = true;
    ig_text_append(&text, "more", 4);
    assert_true(text.failed && text.length == length);
    ig_text_free(&text);
}

static void a_kernel_gets_only_the_definitions_that_it_needs(void **state) {
    (void)state;
    ig_text text = {0};
    ig_print_definitions("ig_add_u8_not_ours(a)", true, &text);
    assert_int_equal(text.length, 0);
    ig_print_definitions("ig_cos_f32(ig_philox_u64(a, b))", true, &text);
    const char *in_order[] = {"u64 ig_philox_block(",    "u64 ig_philox_u64(",   "f32 ig_abs_f32(",
                              "struct ig_reduced_angle", "f32 ig_far_sine_f32(", "f32 ig_cos_f32("};
    const char *at = text.data;
    for (size_t i = 0; i < sizeof in_order / sizeof *in_order; i++)
        assert_non_null(at = strstr(at, in_order[i]));
    assert_null(strstr(text.data, "f64"));
    assert_null(strstr(text.data, "ig_philox_upper"));
    ig_print_definitions("ig_scaled_of(a)", false, &text);
    assert_non_null(strstr(text.data, "ig_scaled_of(f32 a)"));
    ig_text_free(&text);
}

enum { NUMBERS = 10 };

typedef struct tally {
    ig_code_cache cache;
    int compiled, unloaded;
} tally;

static void count_unload(void *owner, void *compiled) {
    (void)compiled;
    ((tally *)owner)->unloaded++;
}

/* Holds a code, and checks that its literals and arguments together give the values. */
static ig_code *acquire(tally *seen, int family, const int64_t values[NUMBERS], int room) {
    seen->cache.unload = count_unload;
    seen->cache.owner = seen;
    ig_template source = {0};
    ig_text_print(&source.text, "family %d", family);
    for (int i = 0; i < NUMBERS; i++)
        ig_text_print(&source.text, " %s", ig_template_number(&source, values[i]).text);
    ig_code *code = ig_code_acquire(&seen->cache, &source, room);
    assert_in_range(code->parameter_count, 0, room);
    int64_t arguments[NUMBERS] = {0};
    ig_code_arguments(code, &source, arguments);
    for (int i = 0, next = 0; i < NUMBERS; i++)
        assert_int_equal(code->numbers[i].unstable ? arguments[next++] : code->numbers[i].value,
                         values[i]);
    seen->compiled += !code->compiled;
    code->compiled = seen;
    ig_template_free(&source);
    return code;
}

static void numbers_become_parameters_as_they_vary(void **state) {
    (void)state;
    tally seen = {0};
    int64_t values[NUMBERS] = {0};
    const int parameters[] = {0, 1, 2, NUMBERS};
    for (int i = 0; i < 1000; i++) {
        assert_int_equal(acquire(&seen, 0, values, NUMBERS)->parameter_count,
                         parameters[i < 3 ? i : 3]);
        values[i % NUMBERS]++;
    }
    assert_int_equal(acquire(&seen, 0, (int64_t[NUMBERS]){0}, NUMBERS)->parameter_count, 0);
    assert_int_equal(seen.compiled, 4);
    ig_code_cache_free(&seen.cache);
    assert_int_equal(seen.unloaded, 4);
}

static void numbers_beyond_the_room_stay_literals(void **state) {
    (void)state;
    tally seen = {0};
    int64_t values[NUMBERS] = {0};
    for (int i = 0; i < 30; i++) {
        values[i % NUMBERS]++;
        ig_code_release(acquire(&seen, 0, values, 3));
    }
    ig_code_cache_free(&seen.cache);
}

static void a_full_cache_drops_what_is_idle_and_old(void **state) {
    (void)state;
    tally seen = {0};
    const int64_t values[NUMBERS] = {0};
    const ig_code *held = acquire(&seen, 0, values, NUMBERS);
    for (int family = 2; family < 5000; family++) {
        ig_code_release(acquire(&seen, family, values, NUMBERS));
        ig_code_release(acquire(&seen, 1, values, NUMBERS));
    }
    assert_ptr_equal(acquire(&seen, 0, values, NUMBERS), held);
    assert_int_equal(seen.compiled, 5000);
    assert_in_range(seen.compiled - seen.unloaded, 100, 1024);
    ig_code_cache_free(&seen.cache);
    assert_int_equal(seen.unloaded, 5000);
}

static folder root;
static ig_phrase cache;
static const ig_disk_key key = {1, 2};

static int make_root(void **state) {
    (void)state;
    root = make_folder();
    cache = ig_phrase_of("%s/a/b", root.path);
    return 0;
}

static int remove_root(void **state) {
    (void)state;
    remove_folder(&root);
    return 0;
}

static bool holds(ig_disk_key wanted, const void *bytes, size_t size) {
    size_t found_size = 0;
    void *found = ig_disk_cache_load(cache.text, wanted, &found_size);
    bool same = found && found_size == size && memcmp(found, bytes, size) == 0;
    assert_true(same || !found);
    free(found);
    return same;
}

/* Stores "code" under `key`, and gives the one path that matches `pattern` in the folder. */
static ig_phrase store_and_find(const char *pattern) {
    ig_disk_cache_store(cache.text, key, "code", 4);
    assert_true(holds(key, "code", 4));
    glob_t paths;
    assert_int_equal(glob(ig_phrase_of("%s%s", cache.text, pattern).text, 0, NULL, &paths), 0);
    assert_int_equal(paths.gl_pathc, 1);
    ig_phrase path = ig_phrase_of("%s", paths.gl_pathv[0]);
    globfree(&paths);
    return path;
}

static void keys_depend_on_the_toolchain_and_the_source(void **state) {
    (void)state;
    ig_disk_cache_store(cache.text, ig_disk_key_of("nvrtc 1", "x"), "code", 4);
    assert_true(holds(ig_disk_key_of("nvrtc 1", "x"), "code", 4));
    assert_false(holds(ig_disk_key_of("nvrtc 2", "x"), "code", 4));
    assert_false(holds(ig_disk_key_of("nvrtc 1", "y"), "code", 4));
    assert_false(holds(ig_disk_key_of("nvrtc ", "1x"), "code", 4));
}

static void what_others_can_write_is_not_loaded(void **state) {
    (void)state;
    const char *const patterns[] = {"", "/*", "/*/*"};
    for (int i = 0; i < 6; i++) {
        ig_phrase path = store_and_find(patterns[i / 2]);
        struct stat status;
        assert_int_equal(stat(path.text, &status), 0);
        assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
        assert_int_equal(chmod(path.text, status.st_mode | (i % 2 ? S_IWGRP : S_IWOTH)), 0);
        assert_false(holds(key, "code", 4));
        assert_int_equal(chmod(path.text, status.st_mode), 0);
        if (chown(path.text, geteuid() + 1, (gid_t)-1) != 0) continue; /* it takes root */
        assert_false(holds(key, "code", 4));
        assert_int_equal(chown(path.text, geteuid(), (gid_t)-1), 0);
    }
}

static void damaged_entries_are_missed_and_replaced(void **state) {
    (void)state;
    for (int i = 0; i < 12; i++) {
        assert_int_equal(truncate(store_and_find("/*/*").text, i), 0);
        assert_false(holds(key, "code", 4));
        FILE *file = fopen(store_and_find("/*/*").text, "r+");
        int byte = fseek(file, i, SEEK_SET) == 0 ? fgetc(file) : EOF;
        fseek(file, i, SEEK_SET);
        fputc(byte ^ 1, file);
        fclose(file);
        assert_false(holds(key, "code", 4));
    }
}

static void old_entries_make_room_and_other_files_stay(void **state) {
    (void)state;
    enum { SIZE = IG_DISK_CACHE_BYTES / IG_DISK_CACHE_SHARDS / 4 };
    static char bytes[SIZE];
    ig_phrase note = ig_phrase_of("%s/note", store_and_find("/*").text);
    fclose(fopen(note.text, "w"));
    int kept = 0;
    for (uint64_t i = 10; i < 20; i++) {
        ig_disk_cache_store(cache.text, (ig_disk_key){key.low, i}, bytes, SIZE);
        assert_true(holds((ig_disk_key){key.low, i}, bytes, SIZE));
    }
    for (uint64_t i = 10; i < 20; i++) kept += holds((ig_disk_key){key.low, i}, bytes, SIZE);
    assert_int_equal(kept, 3);
    assert_int_equal(access(note.text, F_OK), 0);
}

static void wait_for_success(void) {
    int status = 0;
    assert_true(wait(&status) > 0);
    assert_int_equal(status, 0);
}

static void processes_never_see_half_an_entry(void **state) {
    (void)state;
    static char bytes[100000];
    ig_disk_cache_store(cache.text, key, bytes, sizeof bytes);
    for (int child = 0; child < 3; child++) {
        if (fork() != 0) continue;
        for (int i = 0; i < 100; i++) {
            ig_disk_cache_store(cache.text, key, bytes, sizeof bytes);
            if (!holds(key, bytes, sizeof bytes)) _exit(EXIT_FAILURE);
        }
        _exit(EXIT_SUCCESS);
    }
    for (int child = 0; child < 3; child++) wait_for_success();
}

static void a_disk_that_cannot_be_written_is_a_miss(void **state) {
    (void)state;
    if (fork() == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
        ig_disk_cache_store(cache.text, key, "code", 4);
        _exit(holds(key, "code", 4));
    }
    wait_for_success();
    cache = ig_phrase_of("%s/file", root.path);
    fclose(fopen(cache.text, "w"));
    ig_disk_cache_store(cache.text, key, "code", 4);
    assert_false(holds(key, "code", 4));
}

#define DISK_TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_and_stays_failed),
        cmocka_unit_test(a_kernel_gets_only_the_definitions_that_it_needs),
        cmocka_unit_test(numbers_become_parameters_as_they_vary),
        cmocka_unit_test(numbers_beyond_the_room_stay_literals),
        cmocka_unit_test(a_full_cache_drops_what_is_idle_and_old),
        DISK_TEST(keys_depend_on_the_toolchain_and_the_source),
        DISK_TEST(what_others_can_write_is_not_loaded),
        DISK_TEST(damaged_entries_are_missed_and_replaced),
        DISK_TEST(old_entries_make_room_and_other_files_stay),
        DISK_TEST(processes_never_see_half_an_entry),
        DISK_TEST(a_disk_that_cannot_be_written_is_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
