/* Continues a text with a language model from a GGUF file, taking the likeliest token each time. */
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "model.h"
#include "tokenizer.h"

static const char usage[] =
    "usage: llm MODEL.gguf PROMPT [--tokens N] [--ids] [--endless] [--profile]\n"
    "Prints the greedy continuation of PROMPT by a model of the Llama family.\n"
    "  --tokens N  stop after N tokens; by default 256\n"
    "  --ids       print numbers: a line of the prompt's tokens, and a line of the new ones\n"
    "  --endless   go on past the token that ends a text\n"
    "  --profile   show where the time of writing went, on standard error\n"
    "A prompt that starts with a dash goes last, after --. To download a model:\n"
    "  hf download bartowski/SmolLM2-135M-Instruct-GGUF SmolLM2-135M-Instruct-Q8_0.gguf "
    "--local-dir .\n";

enum { BATCH = 512 }; /* a prompt is read in parts, which bounds the memory of its attention */

typedef struct options {
    const char *path, *prompt;
    int tokens;
    bool prints_ids, is_endless, is_profiled;
} options;

static int parse_count(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *end || count < 0) errx(2, "--tokens takes a count, not \"%s\"", text);
    return count > INT_MAX ? INT_MAX : (int)count;
}

static options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"tokens", required_argument, NULL, 't'}, {"ids", no_argument, NULL, 'i'},
        {"endless", no_argument, NULL, 'e'},      {"profile", no_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},         {0}};
    options chosen = {.tokens = 256};
    int letter;
    while (letter = getopt_long(argc, argv, "h", known, NULL),
           letter != -1 && letter != 'h' && letter != '?') {
        if (letter == 't') chosen.tokens = parse_count(optarg);
        chosen.prints_ids |= letter == 'i';
        chosen.is_endless |= letter == 'e';
        chosen.is_profiled |= letter == 'p';
    }
    if (letter != -1 || argc - optind != 2) {
        fputs(usage, letter == 'h' ? stdout : stderr);
        exit(letter == 'h' ? 0 : 2);
    }
    chosen.path = argv[optind];
    chosen.prompt = argv[optind + 1];
    return chosen;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The likeliest token to follow `count` new ones, the first of which has the place `start`. */
static int32_t predict(ig_context *context, model *llama, const int32_t *tokens, int count,
                       int start) {
    int64_t best = 0;
    for (int done = 0; done < count; done += BATCH) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *logits = forward(llama, scope, tokens + done,
                                    count - done < BATCH ? count - done : BATCH, start + done);
        if (ig_read(ig_argmax(logits, -1), IG_I64, &best, sizeof best) != IG_OK)
            errx(1, "%s", ig_error_message());
        ig_scope_end(scope);
    }
    return (int32_t)best;
}

static void print_id(int32_t token, int index) { printf("%s%d", index ? " " : "", token); }

/* Prints the tokens as they come, and then the speed. */
static void generate(ig_context *context, model *llama, const tokenizer *words,
                     const options *chosen, const int32_t *prompt, int length) {
    int room = llama->context_length - length + 1,
        most = chosen->tokens < room ? chosen->tokens : room;
    double began = seconds();
    int32_t token = predict(context, llama, prompt, length, 0);
    double prompted = seconds();
    ig_profile *profile = chosen->is_profiled ? ig_profile_begin(context) : NULL;
    int count = 0, steps = 0;
    while (chosen->is_endless || !is_last(words, token)) {
        if (chosen->prints_ids)
            print_id(token, count);
        else
            print_token(words, token, stdout);
        if (fflush(stdout) != 0) err(1, "cannot write the text");
        if (++count == most) break;
        token = predict(context, llama, &token, 1, length + steps++);
    }
    double ended = seconds();
    putchar('\n');
    fflush(stdout);
    if (chosen->is_profiled && ig_profile_write(profile, IG_PROFILE_SUMMARY, stderr) != IG_OK)
        errx(1, "%s", ig_error_message());
    if (count == room) warnx("the model's context of %d tokens is full", llama->context_length);
    fprintf(stderr, "%s: read %d tokens at %.1f tokens/s, and wrote %d at %.1f tokens/s\n",
            ig_device_name(llama->device), length, length / (prompted - began), count,
            steps ? steps / (ended - prompted) : 0);
}

int main(int argc, char **argv) {
    options chosen = parse_options(argc, argv);
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);
    ig_archive *file = device ? ig_archive_open(context, chosen.path) : NULL;
    if (!file) errx(1, "%s", ig_error_message());
    model llama = load_model(file, device);
    tokenizer *words = tokenizer_new(file);

    int length;
    int32_t *prompt = encode(words, chosen.prompt, &length);
    if (length == 0) errx(1, "the prompt is empty");
    if (length > llama.context_length)
        errx(1, "the prompt has %d tokens, and the model takes %d", length, llama.context_length);
    for (int i = 0; chosen.prints_ids && i < length; i++) print_id(prompt[i], i);
    if (chosen.prints_ids) putchar('\n');
    if (chosen.tokens > 0) generate(context, &llama, words, &chosen, prompt, length);

    free(prompt);
    tokenizer_free(words);
    free(llama.layers);
    ig_context_free(context);
}
