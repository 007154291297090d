/* A program linked with -static, which can load no driver. */
#include <string.h>

#include "tests/support/tool.h"

int main(void) {
    ig_context *context;
    open_device("cpu", &context);
    static const char *const gpus[] = {"cuda", "opencl"};
    for (size_t gpu = 0; gpu < COUNT_OF(gpus); gpu++)
        if (ig_device_get(context, gpus[gpu]) || ig_error_status() != IG_NO_DEVICE ||
            !strstr(ig_error_message(), "statically linked"))
            die(1, "%s was not refused for its reason: %s", gpus[gpu], ig_error_message());
    ig_context_free(context);
    return 0;
}
