/* Prints the five likeliest classes of a photograph, by a ResNet from its own safetensors file. */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../demo/files.h"
#include "network.h"
#include "prepare.h"

static const char usage[] =
    "usage: resnet MODEL.safetensors PHOTOGRAPH [LABELS]\n"
    "Prints the five likeliest classes of a PNG or JPEG. LABELS has a line for each class.\n"
    "To download the model:\n"
    "  hf download timm/resnet18.a1_in1k model.safetensors --local-dir .\n";

enum { SHOWN = 5 };

/* Fills in a line for each of the classes, which the caller frees. */
static void read_labels(const char *path, const int64_t *classes, char **labels) {
    FILE *stream = fopen(path, "r");
    if (!stream) err(1, "cannot read %s", path);
    char *line = NULL;
    size_t size = 0;
    for (int64_t number = 0; getline(&line, &size, stream) >= 0; number++)
        for (int i = 0; i < SHOWN; i++)
            if (classes[i] == number) labels[i] = strndup(line, strcspn(line, "\r\n"));
    free(line);
    fclose(stream);
    for (int i = 0; i < SHOWN; i++)
        if (!labels[i]) errx(1, "%s has no line for class %" PRId64, path, classes[i]);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fputs(usage, stderr);
        return 2;
    }
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, NULL);
    ig_archive *file = device ? ig_archive_open(context, argv[1]) : NULL;
    if (!file) errx(1, "%s", ig_error_message());
    ig_tensor *photograph = load_image(device, argv[2]), *best[2];
    if (!photograph) return 1;

    ig_tensor *chances = ig_softmax(classify(file, prepare(photograph)), 0);
    best[0] = ig_topk_with_indices(chances, 0, SHOWN, &best[1]);
    float shares[SHOWN];
    int64_t classes[SHOWN];
    if (ig_eval(best, 2) != IG_OK || ig_read(best[0], IG_F32, shares, sizeof shares) != IG_OK ||
        ig_read(best[1], IG_I64, classes, sizeof classes) != IG_OK)
        errx(1, "%s", ig_error_message());

    char *labels[SHOWN] = {0};
    if (argc == 4) read_labels(argv[3], classes, labels);
    for (int i = 0; i < SHOWN; i++) {
        printf("%3" PRId64 " %5.1f%%%s%s\n", classes[i], 100 * shares[i], labels[i] ? " " : "",
               labels[i] ? labels[i] : "");
        free(labels[i]);
    }
    ig_context_free(context);
}
