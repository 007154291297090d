#include "exif.h"

#include <string.h>

enum { UPRIGHT = 1, ORIENTATION_TAG = 0x0112, JPEG_APP1 = 0xE1, JPEG_START_OF_SCAN = 0xDA };

typedef struct bytes {
    const uint8_t *data;
    size_t size;
    bool little_endian;
} bytes;

/* Both of these read nothing beyond the end. */
static size_t number_at(bytes from, size_t at, size_t width) {
    size_t number = 0;
    for (size_t i = 0; i < width && at + width <= from.size; i++)
        number = number << 8 | from.data[at + (from.little_endian ? width - 1 - i : i)];
    return number;
}

static bool text_at(bytes from, size_t at, const char *text) {
    return at + strlen(text) <= from.size && memcmp(from.data + at, text, strlen(text)) == 0;
}

/* EXIF data is a TIFF header, and then a directory of 12-byte entries. */
static int tiff_orientation(bytes file, size_t start) {
    if (start >= file.size) return UPRIGHT;
    bytes tiff = {file.data + start, file.size - start, text_at(file, start, "II")};
    size_t directory = number_at(tiff, 4, 4);
    for (size_t i = 0; i < number_at(tiff, directory, 2); i++) {
        size_t entry = directory + 2 + 12 * i, value = number_at(tiff, entry + 8, 2);
        if (number_at(tiff, entry, 2) == ORIENTATION_TAG && value >= 1 && value <= 8)
            return (int)value;
    }
    return UPRIGHT;
}

int exif_orientation(const uint8_t *file, size_t size) {
    bytes all = {file, size, false};
    if (text_at(all, 1, "PNG")) {
        for (size_t chunk = 8; chunk < size; chunk += 12 + number_at(all, chunk, 4))
            if (text_at(all, chunk + 4, "eXIf")) return tiff_orientation(all, chunk + 8);
        return UPRIGHT;
    }
    for (size_t segment = 2; number_at(all, segment, 1) == 0xFF;) {
        size_t marker = number_at(all, segment + 1, 1);
        if (marker == JPEG_START_OF_SCAN) break;
        if (marker == JPEG_APP1 && text_at(all, segment + 4, "Exif"))
            return tiff_orientation(all, segment + 10);
        segment += marker == 0xFF ? 1 : 2 + number_at(all, segment + 2, 2); /* 0xFF is padding */
    }
    return UPRIGHT;
}

ig_tensor *upright(ig_tensor *image, int orientation) {
    int flips = (orientation - 1) % 4; /* none, the columns, both, the rows */
    if (orientation > 4) image = ig_swap_dims(image, 0, 1);
    if (flips == 1 || flips == 2) image = ig_flip(image, IG_DIMS(1));
    if (flips == 2 || flips == 3) image = ig_flip(image, IG_DIMS(0));
    return image;
}
